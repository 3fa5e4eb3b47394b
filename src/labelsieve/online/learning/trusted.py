"""A table of right labels, learned before the stream."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from labelsieve.io import LabelReader, ReadOptions, read_blocks, stacked
from labelsieve.online import Learner
from labelsieve.online.learning.order import LabelOrder
from labelsieve.online.learning.screening import Screen, Screened


def learn_trusted(
    learner: Learner,
    path: str | Path,
    label: str,
    reader: LabelReader,
    not_features: Sequence[str],
    use: Sequence[str],
    options: ReadOptions,
    note: Callable[[str], None],
) -> None:
    """It is no stream, so if it is sorted by class it can be shuffled."""
    blocks = list(read_blocks(path, [label], (), replace(options, sheet=None), note, not_features))
    features = stacked([block.features for block in blocks], blocks[0].absent)
    labels = pl.concat(reader.read(block.roles[label]) for block in blocks)
    order, screen = LabelOrder(), Screen(Screened(), use, note)
    order.see(labels)
    if order.is_sorted():
        shuffled = np.random.default_rng(0).permutation(len(labels))
        features, labels = features[shuffled], labels[shuffled]
    screen.see(features, labels, None, is_last=True)
    learner.partial_fit(screen.kept(features), labels, trusted=True)
