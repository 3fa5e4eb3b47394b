"""How wide the gaps between classes are, and which confusion is an overlap and no mistake.

Where two classes overlap, rows crowd their boundary. Where they do not, the margins of the rows on
each side lie far from 0 for their spread. That ratio is the gap, and it takes no label to see it.
"""

import numpy as np
from scipy import special

from labelsieve.detect.stacking_fit import Fit, Floats, Labels
from labelsieve.detect.transition import Matrix, summed_by

# Rows that are spread evenly up to a boundary give a gap of √3, so only a wider one parts classes.
_PARTING_GAPS = (1.75, 2.3)
_WIDEST_GAP = 3.0  # that of classes that overlap by a thousandth; more is no further evidence
_NO_GAP = (2 / (np.pi - 2)) ** 0.5  # that of a half-normal distribution
_WIDENING = 2  # members that learn from corrected labels about double a gap that is there
_GAP_MISFIT = 0.12  # real classes are not Gaussian, which moves a gap by about so much
_ROWS_OF_A_GAP = 150  # more do not make it surer, since members also find gaps that are not there
_STRAY_SHARE = 0.05  # of a class: doubt up to this may come from stray rows, which leave a gap

_EVEN_QUANTILE = 0.3  # of the confusions: what every pair has is noise, and never overlap
_MOST_ASYMMETRY = 2  # confusion one way is overlap up to this multiple of that the other way
# Standard deviations between the rows of two labels. Any closer, and a one-way confusion cannot be
# told from the two being one class.
_DISTINCT_LABELS = (0.5, 0.7)
_MOST_TWO_STEPS = 3  # a rating strays two steps up to this multiple of the square of one step


def gaps(logits: Floats) -> Matrix:
    """For each pair of classes, by its narrower side. A class that is hardly predicted has none."""
    found = _margin_ratios(logits, logits.argmax(axis=0))
    return np.minimum(found, found.T)


def _margin_ratios(logits: Floats, sides: Labels) -> Matrix:
    """Class, rival: the mean over the deviation of the margins of the rows on that class's side."""
    classes = len(logits)
    sizes, found = np.bincount(sides, minlength=classes), np.zeros((classes, classes))
    by_side = np.split(np.argsort(sides.astype(np.int16), kind="stable"), np.cumsum(sizes)[:-1])
    for k in np.flatnonzero(sizes > 2):
        own = logits.take(by_side[k], axis=1)
        margins = own[k] - own
        ratios = np.minimum(margins.mean(axis=1) / (margins.std(axis=1) + 1e-9), _WIDEST_GAP)
        found[k] = ratios * (1 - min(sizes[k], _ROWS_OF_A_GAP) ** -0.5)  # less a standard error
    np.fill_diagonal(found, _WIDEST_GAP)
    return found


def gap_surprise(seen: Matrix, proba: Floats) -> float:
    """Minus the log likelihood of gaps that are too wide for the doubt in `proba` (class, row).

    An unsure model with clean labels fits the labels as well as a sure one with noise. But it
    would have rows on its boundaries, as many as Gaussian classes with its doubt have.
    """
    best, classes = proba.argmax(axis=0), len(proba)
    sizes, rivals = np.bincount(best, minlength=classes), summed_by(best, proba.T, classes) + 1e-9
    np.fill_diagonal(rivals, 0)
    missed = rivals / (sizes[:, None] + 1e-9)
    excess = ((seen - _gap_for(missed)) * rivals).sum(axis=1) / rivals.sum(axis=1)
    weights = sizes / len(best) * np.minimum(missed.sum(axis=1) / _STRAY_SHARE, 1)
    return float(weights @ (np.maximum(excess, 0) / _GAP_MISFIT) ** 2 / 2)


def _gap_for(missed: Matrix) -> Matrix:
    """That of Gaussian classes which overlap by so much: their margins are a folded normal."""
    apart = -special.ndtri(missed.clip(1e-4, 0.5))
    mean = (2 / np.pi) ** 0.5 * np.exp(-(apart**2) / 2) + apart * special.erf(apart / 2**0.5)
    return _NO_GAP + _WIDENING * (mean / np.sqrt(1 + apart**2 - mean**2) - _NO_GAP)


def without_overlap(fit: Fit) -> tuple[Matrix, Floats | None]:
    """The noise that is left, and a matrix that blurs the chances by as much as was taken out.

    Ratings, and classes that the features hardly part, fit as well as sharp classes whose labels
    stray to their neighbours. So what goes both ways between classes with no gap is not counted.
    """
    matrix, logits = fit.matrix(), fit.logits()
    is_wrong, shares = ~np.eye(len(matrix), dtype=bool), fit.shares()[:, None] + 1e-12
    excess = is_wrong * (matrix - np.quantile(matrix[is_wrong], _EVEN_QUANTILE)).clip(0)
    mutual = np.minimum(excess, _MOST_ASYMMETRY * (shares * excess).T / shares)
    by_label = _margin_ratios(logits, fit.labels)
    one_way = (excess - mutual) * np.interp(by_label + by_label.T, _DISTINCT_LABELS, (1, 0))
    taken = (mutual + one_way) * np.interp(gaps(logits), _PARTING_GAPS, (1, 0))
    taken = np.maximum(taken, np.minimum(mutual, _MOST_TWO_STEPS * taken @ taken))
    if not taken.any():
        return matrix, None
    right = matrix.diagonal()
    blur = (taken + np.diag(right)) / (right + taken.sum(axis=1))[:, None]
    return matrix - taken + np.diag(taken.sum(axis=1)), blur.astype(np.float32)
