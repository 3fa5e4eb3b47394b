"""True classes from votes and a model's chances, with a confusion matrix for each annotator.

After Dawid and Skene (1979), with the model's chances in place of the classes' shares. Each
annotator's matrix is drawn toward the crowd's, so that a few votes make no extreme rating.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from labelsieve.detect.transition import Matrix, with_rates
from labelsieve.metrics.matrices import pair_counts

Codes = NDArray[np.int32]

# These are judgements and not derived.
_ROUNDS = 30  # of EM. Crowd-Kit allows 100; a fixed, smaller number bounds the time
# Pseudo-counts: votes at the crowd's accuracy, and for each class or label at the annotator's own.
# More would steady the rating of an annotator with few votes, and hide how that one differs.
_PRIOR_VOTES, _PRIOR_VOTES_A_CLASS = 3, 8
# Annotators share mistakes on hard rows, so each further vote on a row tells less. This is the
# correlation in the design effect 1 + ρ·(n − 1), by which no number of votes is worth over ten.
_VOTE_CORRELATION = 0.1
_MOST_ACCURACY = 0.98  # so that no annotator is expected to be beyond doubt
_LEAST_CHANCE = 1e-3  # so that votes can overrule a model that is sure


@dataclass(frozen=True)
class Votes:
    rows: Codes
    annotators: Codes
    labels: Codes
    shape: tuple[int, int, int]  # rows, annotators, classes

    def matrix(self) -> sparse.csr_array:
        """Row by annotator and label."""
        rows, annotators, classes = self.shape
        places = (self.rows, self.annotators.astype(np.int64) * classes + self.labels)
        return sparse.csr_array(
            (np.ones(len(self.rows)), places), shape=(rows, annotators * classes)
        )

    def of_rows(self, kept: NDArray[np.bool_]) -> "Votes":
        votes, places = kept[self.rows], np.cumsum(kept, dtype=np.int32) - 1
        shape = (int(kept.sum()), *self.shape[1:])
        return Votes(places[self.rows[votes]], self.annotators[votes], self.labels[votes], shape)

    def are_mostly_rules(self) -> bool:
        """Whether most votes come from annotators with only one label, who cannot be compared."""
        given = self.matrix().sum(axis=0).reshape(-1, self.shape[2])
        return bool(given[(given > 0).sum(axis=1) == 1].sum() > len(self.rows) / 2)

    def tallies(self) -> Matrix:
        """Row, label."""
        return pair_counts(self.rows, self.labels, self.shape[0], self.shape[2])


def consensus(votes: Votes, proba: Matrix | None) -> Matrix:
    """Row, true class. `proba` must be out-of-fold."""
    matrix, tallies, classes = votes.matrix(), votes.tallies(), votes.shape[2]
    counts = tallies.sum(axis=1, keepdims=True)
    weights = 1 / (1 + _VOTE_CORRELATION * np.maximum(counts - 1, 0))
    prior = np.log(tallies.sum(axis=0) + 1 if proba is None else proba + _LEAST_CHANCE)
    chances = (tallies + special.softmax(prior, axis=-1)) / (counts + 1)
    for _ in range(_ROUNDS):
        seen = _seen(matrix, chances)
        expected = _rated(seen)[0]
        shares = (chances.sum(axis=0)[:, None] + 1) / (len(chances) + classes)
        # What a vote says is read from the classes of the rows that got it. That also suits a
        # rule, which has one label and speaks by whether it fires.
        imagined = expected * shares / (expected * shares).sum(axis=1, keepdims=True)
        log_ratios = np.log((seen + _PRIOR_VOTES_A_CLASS * imagined) / shares)
        evidence = matrix @ log_ratios.transpose(0, 2, 1).reshape(-1, classes)
        chances = special.softmax(prior + weights * evidence, axis=1)
    return chances


def accuracies(votes: Votes, chances: Matrix) -> Matrix:
    """Of each annotator, if the rows have these chances."""
    return _rated(_seen(votes.matrix(), chances))[1]


def confusions(votes: Votes, chances: Matrix) -> Matrix:
    """Annotator, class, label: the votes on the rows whose consensus is that class."""
    return _seen(votes.matrix(), np.eye(chances.shape[1])[chances.argmax(axis=1)])


def crowd_matrix(votes: Votes, chances: Matrix) -> Matrix:
    """The transition matrix of all votes together."""
    return _rated(_seen(votes.matrix(), chances))[2]


def worth_of_a_vote(crowd: Matrix, chances: Matrix) -> Matrix:
    """What one more vote is expected to tell of each row's class, in bits."""
    spread = special.entr(chances @ crowd).sum(axis=1)
    return np.maximum(spread - chances @ special.entr(crowd).sum(axis=1), 0) / np.log(2)


def _seen(matrix: sparse.csr_array, chances: Matrix) -> Matrix:
    """The expected votes by annotator, true class and label."""
    classes = chances.shape[1]
    return (matrix.T @ chances).reshape(-1, classes, classes).transpose(0, 2, 1)


def _rated(seen: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The matrix that each annotator's accuracy implies, those accuracies, and the crowd's."""
    classes, totals, right = seen.shape[1], seen.sum(axis=(1, 2)), np.einsum("akk->a", seen)
    together = seen.sum(axis=0) + 1 / classes
    wrong = together * (1 - np.eye(classes))
    goes_to = wrong / wrong.sum(axis=1, keepdims=True)
    usual = together.trace() / together.sum()
    accuracies = (right + _PRIOR_VOTES * usual) / (totals + _PRIOR_VOTES)
    own = np.minimum(accuracies, _MOST_ACCURACY)[:, None, None]
    crowd = with_rates(goes_to, wrong.sum(axis=1) / together.sum(axis=1))
    return goes_to * (1 - own) + np.eye(classes) * own, accuracies, crowd
