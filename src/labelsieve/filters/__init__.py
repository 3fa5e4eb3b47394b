"""The classic noise filters. Each has `flagged_` and `fit_resample`.

>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True)
>>> y[7] = 2
>>> bool(ALL["ipf"]().fit(X, y).flagged_[7])
True
"""

from labelsieve.errors import InputError
from labelsieve.filters._base import Filter
from labelsieve.filters._boosting import EdgeAnalysis, ORBoost
from labelsieve.filters._classifiers import EF, SVM, MultiClassifier, Neural
from labelsieve.filters._committees import (
    CVCF,
    IPF,
    Bagging,
    C45Robust,
    C45Voting,
    CostSensitive,
    Partitioning,
)
from labelsieve.filters._editing import BBNR, ENN, AllKNN, RepeatedENN, TomekLinks
from labelsieve.filters._graphs import Gabriel, RelativeNeighbourhood
from labelsieve.filters._influence import LOOPC, PerceptronPerturbation
from labelsieve.filters._measures import PRISM, EntropyThreshold
from labelsieve.filters._polishing import Polishing
from labelsieve.filters._saturation import Saturation
from labelsieve.filters._selection import DROP1, DROP2, DROP3, IB3, CondensedNN

ALL: dict[str, type[Filter]] = {
    "ef": EF,
    "cvcf": CVCF,
    "ipf": IPF,
    "partitioning": Partitioning,
    "c45-robust": C45Robust,
    "c45-voting": C45Voting,
    "bagging": Bagging,
    "multi-classifier": MultiClassifier,
    "svm": SVM,
    "neural": Neural,
    "cost-sensitive": CostSensitive,
    "enn": ENN,
    "renn": RepeatedENN,
    "all-knn": AllKNN,
    "tomek": TomekLinks,
    "condensed-nn": CondensedNN,
    "bbnr": BBNR,
    "ib3": IB3,
    "drop1": DROP1,
    "drop2": DROP2,
    "drop3": DROP3,
    "gabriel": Gabriel,
    "rng": RelativeNeighbourhood,
    "orboost": ORBoost,
    "edge": EdgeAnalysis,
    "entropy": EntropyThreshold,
    "prism": PRISM,
    "saturation": Saturation,
    "loopc": LOOPC,
    "perceptron": PerceptronPerturbation,
    "polishing": Polishing,
}

__all__ = ["ALL", "Filter", "named", *(kind.__name__ for kind in ALL.values())]


def named(name: str, seed: int = 0) -> Filter:
    """Make a filter by its name on the command line, with its default settings.

    Parameters
    ----------
    name : str
        A key of `ALL`, in any case.
    seed : int, default=0
        Its `random_state`.

    Returns
    -------
    Filter

    Examples
    --------
    >>> named("ipf", seed=3)
    IPF(random_state=3)
    """
    if name.lower() not in ALL:
        raise InputError(f"There is no filter {name!r}. Choose from {', '.join(ALL)}.")
    chosen = ALL[name.lower()]()
    chosen.random_state = seed
    return chosen
