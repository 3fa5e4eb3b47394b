"""The committee."""

from labelsieve.online._compiled import CompiledLearner
from labelsieve.online._kernels import committee
from labelsieve.online._settings import checked_seed
from labelsieve.online.checkpoints import stored_as


@stored_as("RADVoting")
class RADVoting(CompiledLearner):
    """A committee of trees, neighbours, linear models and a small network, with a noise model.

    The members' votes are weighed so that, passed through the estimated transition matrix, they
    explain the given labels best. The result is a probability for the *true* class. This is the
    most accurate learner here, and has nothing to tune. It is our form of the voting variant of
    Kumari and Deepshikha (2025).

    Parameters
    ----------
    seed : int, default=0
        Fixes the random cuts of the trees and the first weights of the network.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from labelsieve.noise import even_matrix, flip_labels
    >>> X, truth = load_digits(return_X_y=True)
    >>> labels = flip_labels(truth, even_matrix(10, rate=0.3))
    >>> result = RADVoting().run(X, labels)
    >>> bool((result.predicted == truth).mean() > 0.9)
    True
    """

    _entry = committee.advance

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        self.seed = checked_seed(seed)

    def _new_state(self, features: int, classes: int) -> committee.Committee:
        return committee.new_committee(features, classes, self.seed)

    def _with_beliefs_of(self, fresh: committee.Committee) -> committee.Committee:
        model: committee.Committee = self._state
        return model._replace(noise=fresh.noise, stacker=fresh.stacker, networks=fresh.networks)
