"""Fit the chances of the true classes and the transition matrix together, from members' scores.

The scores are stacked into a softmax p(k | x). With the matrix T, the given label j has the
likelihood Σ p(k | x)·T[k, j], whose sum over rows is maximised. Scores must be out-of-fold, and
have a member, a class and a row as their axes. Every class must be some row's label.

`checked` counts the reviewed rows by their true class and the label that they had. A review takes
the plainest errors, so without those the labels that are left would hide their noise.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.overlap import without_overlap
from labelsieve.detect.stacking_fit import Fit, Floats, Labels, Mask, softmax
from labelsieve.detect.transition import Matrix, destinations, joint_counts, with_rates
from labelsieve.noise import even_matrix

# The numbers here are judgements and not derived; docs/method.md gives the rules that they serve.
# Most trade wrong labels that are missed against clean, overlapping classes that are flagged.

# Strengths of the prior on the noise rates, as multiples of the rows: a hint, and all but fixed.
_WEAK_PRIOR, _FIXING_PRIOR = 0.1, 1000
# An unsure model with clean labels can fit as well as a sure one with noise. A small gain for each
# wrong label breaks the tie: the rows that the model is surest of are taken to be of their class.
# The second is spread over the rows, so it matters only in small tables.
_BONUS_A_ROW, _BONUS_IN_ALL = 0.025, 10
# The gain in log likelihood that noise must show, rising from 0 to the most as the share of rows
# near a boundary crosses this range. A large table also gains from any small misfit of the model.
_BOUNDARY_SHARES, _MOST_PROOF, _ROWS_THAT_DOUBLE_PROOF = (0.1, 0.18), 3.2, 4000
_BOUNDARY_MARGIN = 0.25  # of the upper quartile of the margins: a row within it is near a boundary
# Expected misses for each row near a boundary. Past the most, plus a share of all rows that chance
# may explain, a fit is sharpened back to the usual.
_USUAL_OVERLAP, _MOST_OVERLAP, _OVERLAP_SLACK = 1.6, 2.4, 0.015
_SLIGHT_RATE = 0.03  # noise below it flags so few rows that it needs no proof
_TRACE_RATE = 0.005  # stands for no noise, yet lets a blatant error be flagged
_MOST_UNDECIDED_RATE = 0.4  # below a half, so that two classes cannot swap
_MOST_UNMIXED_RATE = 0.35  # below a half, so that the matrix has an inverse that magnifies little
_INVERSE_TEMPERATURES = np.geomspace(0.03, 1, 30, dtype=np.float32)  # a grid, in steps of 13%
# The floor for instance-dependent noise, times the squared confusion, so that only a large one
# counts. Imagined rows keep a small class from setting it by chance.
_HIDDEN_NOISE, _IMAGINED_ROWS = 0.2, 10
# A chance that gives fewer than so many rows cannot be told from 0. The cap is that of 100 rows.
_ROWS_TO_BEAR_OUT, _MOST_UNSUPPORTED_CHANCE = 6, 0.06
_ROWS_FOR_OVERLAP = 50_000  # bounds the time; a share is then known to a quarter of a point
# In log likelihood over guessing. A transition matrix can fit labels that nothing predicts.
_GAIN_A_ROW_IF_MOST_ARE_WRONG = 0.03
_MIXING_WEIGHTS = (0.03, 0.1, 0.3, 0.6, 0.9, 0.99)  # a grid, of the model against the class shares


@dataclass(frozen=True)
class Stacker:
    weights: Floats
    biases: Floats
    matrix: Matrix  # true class, label
    is_undecided: bool = False  # between overlapping classes and wrong labels
    blur: Floats | None = None  # from the softmax's classes to those that they overlap

    def proba(self, scores: Floats, unmixing: Floats | None = None) -> Floats:
        """Row, class."""
        logits = np.tensordot(self.weights, scores, 1)
        logits = logits if unmixing is None else unmixing @ logits
        proba = softmax(logits + self.biases[:, None])
        return (proba if self.blur is None else self.blur.T @ proba).T


def posterior(
    proba: NDArray[np.floating], labels: Labels, matrix: Matrix, trusted: Mask
) -> NDArray[Any]:
    """The chance of each true class, once a row's label is seen too."""
    joint = matrix.T.astype(proba.dtype)[labels]
    joint[trusted] = np.eye(len(matrix))[labels[trusted]]
    joint *= proba
    joint /= np.einsum("ij->i", joint)[:, None]
    return joint


def final_posterior(
    proba: NDArray[np.float64], labels: Labels, stacker: Stacker, trusted: Mask
) -> NDArray[np.float64]:
    """`posterior`, with what the likelihood cannot judge settled by rule."""
    # A few stray labels fit as well by a slight doubt about every row. So a chance too small for
    # this many rows to bear out is taken to be smaller still.
    firm = proba**2 / (proba + min(_ROWS_TO_BEAR_OUT / len(labels), _MOST_UNSUPPORTED_CHANCE))
    matrix = (
        stacker.matrix
        if stacker.is_undecided
        else _with_hidden_noise(stacker.matrix, proba, labels)
    )
    return posterior(firm, labels, matrix, trusted)


def gain_over_guessing(proba: NDArray[np.floating], labels: Labels, trusted: Mask) -> float:
    """In log likelihood. The matrix is left out: with many classes, one fits any labels."""
    rows = np.flatnonzero(~trusted)
    lift = proba[rows, labels[rows]] / (np.bincount(labels) / len(labels))[labels[rows]]
    return float(max(np.log1p(weight * (lift - 1)).sum() for weight in _MIXING_WEIGHTS))


def _with_hidden_noise(matrix: Matrix, proba: NDArray[np.floating], labels: Labels) -> Matrix:
    """Instance-dependent noise does not show in the fitted matrix.

    It does leave an asymmetric confusion between two classes, so that sets a low floor.
    """
    confusion = joint_counts(proba.argmax(axis=1), labels, len(matrix))
    confusion /= confusion.sum(axis=1, keepdims=True) + _IMAGINED_ROWS
    floored = np.maximum(matrix, _HIDDEN_NOISE * confusion**2)
    return floored / floored.sum(axis=1, keepdims=True)


def unmixing(shares: Floats, labels: Labels) -> Floats:
    """The matrix that turns shares of the labels into rough shares of the true classes.

    The rows that are surest of each class show where its labels go.
    """
    classes, mean = shares.shape[1], shares.mean(axis=0)
    sizes, joint = np.bincount(labels, minlength=classes), np.zeros((classes, classes))
    for k, size in enumerate(sizes):
        surest = np.argpartition(-mean[k], size // 2)[: size // 2]
        joint[k] = np.bincount(labels[surest], minlength=classes)
    rates = 1 - (joint.diagonal() + 2) / (joint.sum(axis=1) + 2)
    matrix = with_rates(destinations(joint, sizes), np.minimum(rates, _MOST_UNMIXED_RATE))
    return np.linalg.inv(matrix).T.astype(np.float32)


def first_stacker(
    shares: Floats, labels: Labels, trusted: Mask, checked: Matrix | None = None
) -> tuple[Stacker, float]:
    """Stack plain `shares`, unmixed. Their logarithms could mimic any noise, and so hide its rate.

    Also gives the proof that its noise still needs, which grows with the rows between classes.
    """
    fit = _started(shares, labels, trusted, checked)
    fit.converge(_noise_bonus(fit))
    _sharpen_across_gaps(fit)
    stacker, boundary_share = (
        Stacker(*fit.parameters()),
        _boundary_share(fit.logits().T, fit.labels),
    )
    proof = float(np.interp(boundary_share, _BOUNDARY_SHARES, (0, _MOST_PROOF)))
    proof *= 1 + len(fit.labels) / _ROWS_THAT_DOUBLE_PROOF
    # Shares gain more by chance than logits do, so they must show more.
    return stacker, 0 if proof == 0 or _gain_from_noise(fit) > 2 * proof else proof


def proven_stacker(
    scores: Floats,
    logits: Floats,
    labels: Labels,
    trusted: Mask,
    first: Stacker,
    proof: float,
    checked: Matrix | None = None,
) -> Stacker:
    """`later_stacker`, but with only a trace of noise unless more gains `proof` in log likelihood.

    The `logits` of simple models show it best: noise makes the labels level off as those rise.
    """
    noisy = later_stacker(scores, labels, trusted, first, checked)
    is_plain = proof == 0 or noisy.matrix.diagonal().min() > 1 - _SLIGHT_RATE
    if is_plain or _gain_from_noise(_started(logits, labels, trusted, checked)) > proof:
        some = slice(None, None, 1 + len(labels) // _ROWS_FOR_OVERLAP)
        proba = noisy.proba(scores[..., some]).astype(float)
        matrix, blur = without_overlap(noisy.matrix, proba)
        gain = gain_over_guessing(proba, labels[some], trusted[some]) / len(proba)
        if proba.mean(axis=0) @ matrix.diagonal() > 0.5 or gain > _GAIN_A_ROW_IF_MOST_ARE_WRONG:
            return replace(noisy, matrix=matrix, blur=blur)
    return _undecided(Fit(scores, labels, trusted, checked), 1 - noisy.matrix.diagonal().mean())


def _undecided(fit: Fit, rate: float) -> Stacker:
    """Even noise moves no boundary, so a fit under it draws them well whether it is there or not.

    Its chances are then softened to what the labels bear out.
    """
    classes = len(fit.sizes)
    fit.start_from(even_matrix(classes, min(rate, _MOST_UNDECIDED_RATE)), _FIXING_PRIOR)
    fit.converge(0)
    (weights, biases, _), logits = fit.parameters(), fit.logits()
    given = (fit.labels, np.arange(len(fit.labels)))
    scale = max(
        _INVERSE_TEMPERATURES, key=lambda scale: np.log(softmax(scale * logits)[given]) @ fit.counts
    )
    return Stacker(
        scale * weights, scale * biases, even_matrix(classes, _TRACE_RATE), is_undecided=True
    )


def later_stacker(
    scores: Floats, labels: Labels, trusted: Mask, first: Stacker, checked: Matrix | None = None
) -> Stacker:
    """Its rates of error stay near those of `first`, unless the scores say otherwise."""
    fit = Fit(scores, labels, trusted, checked)
    if first.is_undecided:
        fit.start_from(first.matrix, _FIXING_PRIOR)
        fit.converge(0)
    else:
        fit.start_from(first.matrix, _WEAK_PRIOR)
        fit.converge(_noise_bonus(fit))
        _sharpen_across_gaps(fit)
    return Stacker(*fit.parameters(), first.is_undecided)


def _noise_bonus(fit: Fit) -> float:
    return _BONUS_A_ROW + _BONUS_IN_ALL / len(fit.labels)


def _started(scores: Floats, labels: Labels, trusted: Mask, checked: Matrix | None) -> Fit:
    fit = Fit(scores, labels, trusted, checked)
    fit.start_from_guesses()
    return fit


def _gain_from_noise(fit: Fit) -> float:
    """In log likelihood, over a trace of noise."""
    fit.converge(0)
    likelihood = fit.likelihood
    traces = np.full(len(fit.destinations), _TRACE_RATE)
    fit.start_from(with_rates(fit.destinations, traces), _FIXING_PRIOR)
    fit.converge(0)
    return likelihood - fit.likelihood


def _sharpen_across_gaps(fit: Fit) -> None:
    """Members learn where errors gather, and grow unsure there as if the classes overlapped.

    Real overlap has rows on the boundary. Doubt far beyond what those explain is taken for noise.
    """
    _, biases, matrix = fit.parameters()
    # The biases can make a boundary of their own, to mimic errors between two classes.
    views = (fit.proba.T @ matrix.astype(np.float32), fit.logits().T - biases)
    boundary_share = min(_boundary_share(view, fit.labels) for view in views)
    if fit.overlap() > _MOST_OVERLAP * boundary_share + _OVERLAP_SLACK:
        fit.sharpen(_USUAL_OVERLAP * boundary_share)


def _boundary_share(scores: Floats, labels: Labels) -> float:
    """The share of rows near a boundary between classes, from scores by row and class.

    Each class counts by its labels, so that one that is hardly ever predicted is all boundary.
    """
    best = scores.argmax(axis=1)
    margins = np.diff(np.partition(scores, -2, axis=1)[:, -2:], axis=1)[:, 0]
    is_near = margins <= np.quantile(margins, 0.75) * _BOUNDARY_MARGIN
    near, rows = (np.bincount(best, some, scores.shape[1]) + 0.5 for some in (is_near, None))
    return float(near / rows @ np.bincount(labels) / len(labels))
