"""Confusion that is likelier an overlap of classes than a mistake."""

import numpy as np

from labelsieve.detect.stacking_fit import Floats
from labelsieve.detect.transition import Matrix

# These are judgements, which came with the fix for clean tables of ratings that had half their rows
# flagged. Each trades such false flags against real mistakes that go uncounted.
# The share of a class that the model itself expects to miss, from harmless to telling.
_EXPECTED_MISSES = (0.25, 0.4)
# The quantile of the off-diagonal entries that is taken for symmetric noise, and always counted.
_SYMMETRIC_QUANTILE = 0.3
_MOST_ASYMMETRY = 2  # confusion one way is overlap up to this multiple of that the other way
_MOST_OF_OVERLAP = 3  # and up to this multiple of the overlap that the model expects


def without_overlap(matrix: Matrix, proba: Matrix) -> tuple[Matrix, Floats | None]:
    """The noise that is left, and a matrix that blurs the chances by as much as was taken out.

    Ratings, and classes that the features hardly part, fit as well as sharp classes whose labels
    stray to their neighbours. So what goes both ways between doubtful classes is not counted.
    """
    is_wrong, shares = ~np.eye(len(matrix), dtype=bool), proba.mean(axis=0)[:, None]
    overlap = proba.T @ proba / len(proba)
    doubt = 1 - overlap.diagonal() / shares.T
    excess = (
        shares * is_wrong * (matrix - np.quantile(matrix[is_wrong], _SYMMETRIC_QUANTILE)).clip(0)
    )
    mutual = np.minimum.reduce([excess, _MOST_ASYMMETRY * excess.T, _MOST_OF_OVERLAP * overlap])
    taken = mutual / shares * np.interp((doubt + doubt.T) / 2, _EXPECTED_MISSES, (0, 1))
    if not taken.any():
        return matrix, None
    right = matrix.diagonal()
    blur = (taken + np.diag(right)) / (right + taken.sum(axis=1))[:, None]
    return matrix - taken + np.diag(taken.sum(axis=1)), blur.astype(np.float32)
