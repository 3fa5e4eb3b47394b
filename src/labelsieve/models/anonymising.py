"""The committee as it is kept after fitting: every figure in it is one of several rows.

Labels are judged with the rows as they are. Only then are the neighbours averaged, the cuts
rounded, and the leaves, categories, words and classes of too few rows taken out.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, one_blas_thread
from labelsieve.detect.committee import Committee
from labelsieve.detect.detector import Judgement
from labelsieve.detect.members.densities import Densities
from labelsieve.detect.members.forest import PULLS
from labelsieve.detect.members.linear import Linear
from labelsieve.detect.members.neighbours import KRIGING, VOTE, Neighbours, as_targets
from labelsieve.detect.members.search import CELL, Index
from labelsieve.detect.members.space import Layout, Space
from labelsieve.features.disclosure import FEWEST_ROWS, on_grid
from labelsieve.features.encoder import Features
from labelsieve.features.preparing import Preparer
from labelsieve.io import NO_LABEL
from labelsieve.models.microaggregation import NO_GROUP, group_means, micro_groups
from labelsieve.models.weights import ceilings

# The mean of a cell and two zeros would give that cell. This grid adds 0.1% to an axis's variance.
_STEPS_A_DEVIATION = 8
# Exact axes and their lengths would give the covariances, and with those what was taken out.
_AXIS_STEP, _STEPS_A_LENGTH = 2**-9, 32
# The mean and scatter of a handful of rows come close to fixing each of them.
_FEWEST_ROWS_OF_A_SCATTER = 3 * FEWEST_ROWS
# On letter, pendigits and satimage, a smaller ridge or more steps gained under 0.2 points.
_RIDGE, _STEPS = 0.03, 10
_MOST_FITTED_ROWS = 20_000  # the gain shrinks as rows grow dense, and the cost does not


def anonymised(judgement: Judgement, weights: Floats | None = None) -> tuple[Preparer, Committee]:
    """`weights` are of the fitted rows. They move no prototype, which would near a heavy row."""
    prepared = judgement.prepared
    committee, is_labelled = judgement.committee(), judgement.verdicts.given != NO_LABEL
    is_rare = np.bincount(judgement.verdicts.given[is_labelled]) < FEWEST_ROWS
    if np.count_nonzero(~is_rare) < 2:  # nothing would be left, so it stays whole and is not saved
        return prepared.preparer, committee
    # Copies count as rows: in a table of a few categories, every row has hundreds.
    copies = np.bincount(judgement.places[is_labelled])
    features = prepared.features if is_labelled.all() else prepared.features[is_labelled]
    fitted = (np.cumsum(is_labelled) - 1)[judgement.rows]
    encoder, features, is_kept_term = prepared.preparer.encoder.anonymised(features)
    with one_blas_thread():
        layout, space = _views(committee, features, is_kept_term)
        table = layout.table(features)
        ordered = np.sort(table[:, : layout.ordered(table)].T.copy())
        chances = committee.targets
        forest = committee.forest.anonymised(table, ordered, fitted, as_targets(chances), weights)
        points = space.points(layout, _top_coded(table[fitted], ordered))
        prototypes, targets, points = _prototypes(points, chances, copies, weights)
        densities = Densities.of(points, _for_scatters(chances, weights))
        kriged = None
        if len(points) <= _MOST_FITTED_ROWS and committee.stacker.weights[len(PULLS) + KRIGING] > 0:
            kriged = _kriging_targets(prototypes, targets, points, chances, weights)
        if weights is not None:
            targets = _against_neighbours(prototypes, targets)
    bins = committee.bins.anonymised(features)
    indicators = bins.rows(features, np.zeros((len(features), 0), np.float32))[0]
    linear = committee.linear.weights
    dense = len(linear) - len(committee.bayes)
    linear = np.concatenate([linear[:dense], _shared(linear[dense:], indicators, is_kept_term)])
    bayes = _shared(committee.bayes, indicators, is_kept_term)
    if is_rare.any():
        linear, bayes = _without_classes(linear, bayes, is_rare)
    return replace(prepared.preparer, encoder=encoder), Committee(
        *(layout, space, bins, prototypes, targets, forest, densities),
        *(Linear(linear), bayes, committee.stacker, kriged),
        holds_rows=False,
    )


def _views(
    committee: Committee, features: Features, is_kept_term: NDArray[np.bool_]
) -> tuple[Layout, Space]:
    layout, space = committee.layout, committee.space
    layout = replace(layout, topics=layout.topics[is_kept_term])
    rows = layout.indicator_counts(features)
    is_shared = np.r_[np.ones(len(space.centre) - len(rows), bool), rows >= FEWEST_ROWS]
    centre, axes = (on_grid(part, _AXIS_STEP) for part in (space.centre, space.axes))
    axis_scales = on_grid(space.axis_scales, space.axis_scales / _STEPS_A_LENGTH)
    parts = (centre * is_shared, axes * is_shared[:, None], axis_scales)
    return layout, Space(space.sizes, *(part.astype(np.float32) for part in parts))


def _top_coded(table: Floats, ordered: Floats) -> Floats:
    """An extreme cell would show through the mean of its group."""
    if len(table) >= 2 * FEWEST_ROWS:
        numbers, bounds = table[:, : len(ordered)], ordered[:, [FEWEST_ROWS - 1, -FEWEST_ROWS]].T
        numbers.clip(*bounds, out=numbers)
    return table


def _prototypes(
    points: Floats, targets: Floats, copies: NDArray[np.intp], weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Prototypes, their targets, and the points with those of small classes blurred.

    A prototype's targets sum to the mean weight of its rows.
    """
    likeliest = targets.argmax(axis=1)
    groups = micro_groups(points, likeliest, copies)
    if groups.max() == NO_GROUP:
        groups[:] = 0
    step = (np.sqrt(points.var(axis=0).mean()) or 1) / _STEPS_A_DEVIATION
    prototypes = on_grid(group_means(points, groups), step).astype(np.float32)
    targets = targets if weights is None else targets * weights[:, None]
    means = group_means(targets, groups).astype(np.float32)
    is_few = np.bincount(likeliest)[likeliest] < _FEWEST_ROWS_OF_A_SCATTER
    points[is_few] = prototypes[groups[is_few]]
    points[groups == NO_GROUP] = prototypes.mean(axis=0)
    # In the order of the rows, they would say which rows they stand for.
    order = np.lexsort(prototypes.T[:4])
    return prototypes[order], means[order], points


def _for_scatters(targets: Floats, weights: Floats | None) -> Floats:
    """Weighted, but so that no class's mean and scatter are those of a few heavy rows."""
    if weights is None:
        return targets
    likeliest = targets.argmax(axis=1)
    capped = np.minimum(weights, ceilings(weights, likeliest, _FEWEST_ROWS_OF_A_SCATTER))
    means = np.bincount(likeliest, capped)[likeliest] / np.bincount(likeliest)[likeliest]
    return (targets * (capped / means)[:, None]).astype(np.float32)


def _against_neighbours(prototypes: Floats, targets: Floats) -> Floats:
    """Weighted targets, over the mean weight around each: kriging needs them to sum to about 1."""
    near = Neighbours.of(Index.of(prototypes), prototypes, prototypes)
    around = np.einsum("ij,ij->i", near.weights[:, VOTE], targets.sum(axis=1)[near.found])
    return targets / around[:, None]


def _kriging_targets(
    prototypes: Floats, means: Floats, points: Floats, targets: Floats, row_weights: Floats | None
) -> Floats:
    """The prototypes' targets with which kriging comes closest to those of the rows.

    This ridge regression, by conjugate gradients, wins back half of what the averaging costs.
    """
    near = Neighbours.of(Index.of(prototypes), prototypes, points)
    kriging, vote = near.weights[:, KRIGING], near.weights[:, VOTE]
    weights = kriging + (1 - kriging.sum(axis=1, keepdims=True)) * vote
    if row_weights is not None:
        roots = np.sqrt(row_weights)[:, None]
        weights, targets = weights * roots, targets * roots
        means = means / means.sum(axis=1, keepdims=True)
    parts = (weights.ravel(), near.found.ravel(), np.arange(len(weights) + 1) * CELL)
    design = sparse.csr_array(parts, shape=(len(weights), len(prototypes)))
    fitted = means.copy()
    direction = residual = design.T @ (targets - design @ means)
    for _ in range(_STEPS):
        image = design.T @ (design @ direction) + np.float32(_RIDGE) * direction
        size = np.vdot(residual, residual) + np.float32(1e-12)
        step = size / (np.vdot(direction, image) + np.float32(1e-12))
        fitted, residual = fitted + step * direction, residual - step * image
        direction = residual + np.vdot(residual, residual) / size * direction
    return fitted


def _shared(
    weights: Floats, indicators: sparse.csr_array, is_kept_term: NDArray[np.bool_]
) -> Floats:
    """Without the rare terms, which come last, and with 0 for each rare category and bin."""
    weights = weights[np.r_[np.ones(len(weights) - len(is_kept_term), bool), is_kept_term]]
    weights[np.bincount(indicators.indices, minlength=len(weights)) < FEWEST_ROWS] = 0
    return weights


def _without_classes(
    linear: Floats, bayes: Floats, is_rare: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The weights of a class of one row spell that row out, and so does the sum of the others'."""
    linear[1:, :, is_rare] = 0
    linear[1:, :, ~is_rare] -= linear[1:, :, ~is_rare].mean(axis=2, keepdims=True)
    bayes -= bayes[:, ~is_rare].mean(axis=1, keepdims=True)
    bayes[:, is_rare] = 0
    return linear, bayes
