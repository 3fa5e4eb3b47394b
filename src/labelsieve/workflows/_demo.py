"""A tour on scikit-learn's digits, with errors planted in the labels."""

from pathlib import Path

import numpy as np
import polars as pl

from labelsieve.data import table_writer
from labelsieve.noise import even_matrix, flip_labels
from labelsieve.workflows._learning import learn
from labelsieve.workflows._summary import StreamSummary

DEMO_NOISE_RATE = 0.3


def demo(folder: str | Path = "labelsieve-demo", seed: int = 0) -> StreamSummary:
    """Write `digits.csv`, with 30% of its labels wrong, and learn it into `predictions.csv`."""
    from sklearn.datasets import load_digits  # slow to import

    digits, table = load_digits(), Path(folder, "digits.csv")
    order = np.random.default_rng(seed).permutation(len(digits.target))
    truth = digits.target[order]
    labels = flip_labels(truth, even_matrix(10, DEMO_NOISE_RATE), seed)
    pixels = pl.from_numpy(digits.data[order].astype(int), digits.feature_names)
    with table_writer(table) as write:
        write(pixels.with_columns(label=labels, truth=truth))
    return learn(table, "label", truth="truth", out=Path(folder, "predictions.csv"), seed=seed)
