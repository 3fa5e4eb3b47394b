"""The plain learners, which take every label at its word, and `RADSlim`, which shares their kernel.

They standardise numbers as they go and hash categories and words. Their scores become
probabilities through a fitted sharpness and transition matrix, which never change a prediction.
"""

from abc import abstractmethod

from labelsieve.errors import checked_choice
from labelsieve.online._compiled import CompiledLearner
from labelsieve.online._kernels import plain, rules
from labelsieve.online._settings import checked_positive, checked_seed
from labelsieve.online.checkpoints import stored_as

_LOSSES = {
    "cross_entropy": rules.CROSS_ENTROPY,
    "huber": rules.HUBER,
    "tukey": rules.TUKEY,
    "gce": rules.GCE,
    "symmetric": rules.SYMMETRIC,
}
_FORMS = {"pa": rules.PA, "pa1": rules.PA_1, "pa2": rules.PA_2}


class PlainLearner(CompiledLearner):
    _entry = plain.advance

    @abstractmethod
    def _recipe(self) -> plain.Recipe: ...

    def _new_state(self, features: int, classes: int) -> plain.Plain:
        return plain.new_plain(features, classes, self._recipe())


@stored_as("Perceptron")
class Perceptron(PlainLearner):
    """On a mistake, moves toward the label and away from the best rival (Rosenblatt, 1958).

    Parameters
    ----------
    seed : int, default=0
        Every learner takes one. This one draws nothing at random.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((Perceptron().run(X, y).predicted == y).mean() > 0.9)
    True
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        self.seed = checked_seed(seed)

    def _recipe(self) -> plain.Recipe:
        return plain.Recipe(rules.PERCEPTRON)


@stored_as("PassiveAggressive")
class PassiveAggressive(PlainLearner):
    """Takes the smallest step that gives the label a margin of 1 (Crammer et al., 2006).

    Parameters
    ----------
    form : {"pa", "pa1", "pa2"}, default="pa1"
        `"pa"` takes the whole step, `"pa1"` caps it at `C`, and `"pa2"` damps it by `1 / (2 C)`.
    C : float, default=1.0
        Larger is more aggressive.
    seed : int, default=0
        Every learner takes one. This one draws nothing at random.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((PassiveAggressive().run(X, y).predicted == y).mean() > 0.9)
    True
    """

    def __init__(self, form: str = "pa1", C: float = 1.0, seed: int = 0) -> None:
        super().__init__()
        self.form = checked_choice("form", form, _FORMS)
        self.C = checked_positive("C", C)
        self.seed = checked_seed(seed)

    def _recipe(self) -> plain.Recipe:
        return plain.Recipe(_FORMS[self.form], strength=float(self.C))


@stored_as("SGD")
class SGD(PlainLearner):
    """A linear model trained by stochastic gradient descent.

    Parameters
    ----------
    loss : str, default="cross_entropy"
        `"cross_entropy"`; `"gce"` (Zhang and Sabuncu, 2018; q = 0.7); `"symmetric"` (Wang et al.,
        2019; α = 0.1, β = 1, A = 4); or `"huber"` (δ = 1.345) and `"tukey"` (c = 4.685), which
        act on how far the label's margin falls short of 1.
    rate : float, default=0.3
        The step size.
    adaptive : bool, default=True
        Divide each input's step by the root of its fading sum of squared gradients. If false,
        divide every step by the root of the number of rows.
    seed : int, default=0
        Every learner takes one. This one draws nothing at random.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((SGD().run(X, y).predicted == y).mean() > 0.9)
    True
    """

    def __init__(
        self, loss: str = "cross_entropy", rate: float = 0.3, adaptive: bool = True, seed: int = 0
    ) -> None:
        super().__init__()
        self.loss = checked_choice("loss", loss, _LOSSES)
        self.rate = checked_positive("rate", rate)
        self.adaptive = bool(adaptive)
        self.seed = checked_seed(seed)

    def _recipe(self) -> plain.Recipe:
        return plain.Recipe(rules.SGD, _LOSSES[self.loss], float(self.rate), self.adaptive)


@stored_as("AROW")
class AROW(PlainLearner):
    """Confidence-weighted learning: uncertain weights move most (Crammer et al., 2009).

    The classes share one covariance. It is full over the first 128 features, and diagonal over
    any further ones and over categories and words.

    Parameters
    ----------
    r : float, default=1.0
        Larger makes smaller updates.
    seed : int, default=0
        Every learner takes one. This one draws nothing at random.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((AROW().run(X, y).predicted == y).mean() > 0.9)
    True
    """

    def __init__(self, r: float = 1.0, seed: int = 0) -> None:
        super().__init__()
        self.r = checked_positive("r", r)
        self.seed = checked_seed(seed)

    def _recipe(self) -> plain.Recipe:
        return plain.Recipe(rules.AROW, strength=float(self.r))


@stored_as("KernelSVM")
class KernelSVM(PlainLearner):
    """A Gaussian-kernel SVM that keeps a fixed number of rows (Wang et al., 2012).

    Each class has its own coefficients; the row whose coefficients are smallest makes way.

    Parameters
    ----------
    budget : int, default=200
        How many rows it keeps.
    gamma : float, default=1.0
        The kernel is exp(-gamma · mean squared difference of the standardised features).
    seed : int, default=0
        Every learner takes one. This one draws nothing at random.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((KernelSVM().run(X, y).predicted == y).mean() > 0.9)
    True
    """

    _fixed_settings = ("budget", "seed")

    def __init__(self, budget: int = 200, gamma: float = 1.0, seed: int = 0) -> None:
        super().__init__()
        self.budget = max(1, int(checked_positive("budget", budget)))
        self.gamma = checked_positive("gamma", gamma)
        self.seed = checked_seed(seed)

    def _recipe(self) -> plain.Recipe:
        return plain.Recipe(rules.SVM, strength=float(self.gamma), budget=self.budget)


@stored_as("RADSlim")
class RADSlim(PlainLearner):
    """One linear model that tests each label against its own confidence.

    It steps toward what it believes after seeing the label, so a label that it confidently
    takes for noise moves nothing, while a change that persists still wins it over. It also
    weighs the shares of recent labels. At 50 features and 10 classes its state is under 64 KB.

    It is our form of the slim variant of Kumari and Deepshikha (2025).

    Parameters
    ----------
    seed : int, default=0
        Every learner takes one. This one draws nothing at random.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((RADSlim().run(X, y).predicted == y).mean() > 0.9)
    True
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        self.seed = checked_seed(seed)

    def _recipe(self) -> plain.Recipe:
        return plain.Recipe(rules.SLIM, buckets=512)
