"""Hard votes of three models, from predictions that have been made already."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError


def vote_of(first: Any, second: Any, third: Any) -> NDArray[Any]:
    """Where all three differ, the first wins."""
    return np.where(np.asarray(second) == np.asarray(third), second, first)


def best_triple(predictions: Mapping[str, Any], labels: Any) -> tuple[str, float]:
    """Find the best vote of three models. None is fitted, and the most accurate breaks ties.

    Parameters
    ----------
    predictions : mapping of str to array-like
        What each model, by its name, predicts for held-out rows.
    labels : array-like
        The labels of those rows, which may be noisy.

    Returns
    -------
    name : str
        The vote, as `named_model` takes it.
    accuracy : float
        The share of the labels that it predicts.

    Examples
    --------
    >>> best_triple({"a": [0, 0, 1], "b": [0, 1, 0], "c": [1, 0, 0], "d": [1, 1, 1]}, [0, 0, 0])
    ('a+b+c', 1.0)
    """
    if len(predictions) < 3:
        raise InputError("A vote of three needs the predictions of at least three models.")

    def accuracy(predicted: Any) -> float:
        return float(np.mean(np.asarray(predicted) == np.asarray(labels)))

    ranked = sorted(predictions, key=lambda name: -accuracy(predictions[name]))
    scores = {
        "+".join(names): accuracy(vote_of(*(predictions[name] for name in names)))
        for names in combinations(ranked, 3)
    }
    return max(scores.items(), key=lambda pair: pair[1])
