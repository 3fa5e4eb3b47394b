"""A tour on scikit-learn's digits, with errors planted in the labels."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.io import guarding, results_kind, table_writer
from labelsieve.noise import even_matrix, flip_labels
from labelsieve.online.learning.learn import learn
from labelsieve.online.learning.summary import StreamSummary
from labelsieve.review.auditing import audit_file
from labelsieve.review.folder import RANKED
from labelsieve.review.summary import AuditSummary

DEMO_NOISE_RATE = 0.3  # the rate at which the benchmarks compare methods

_DIGITS = results_kind("the demo's table", r"(pixel_\d_\d,){64}label,truth")


@dataclass(frozen=True)
class DemoSummary:
    audit: AuditSummary
    planted: int
    found: int  # planted errors that the audit flagged
    stream: StreamSummary

    def as_dict(self) -> dict[str, Any]:
        scored = {"planted": self.planted, "found": self.found}
        return {"audit": self.audit.as_dict() | scored} | self.stream.as_dict()


def demo(folder: str | Path = "labelsieve-demo", seed: int = 0) -> DemoSummary:
    """Write `digits.csv`, with 30% of its labels wrong. Audit it, and learn it as a stream.

    Parameters
    ----------
    folder : str or Path, default="labelsieve-demo"
        Where the table, its audit and the stream's predictions go.
    seed : int, default=0
        Fixes the order of the rows, the wrong labels and the models.

    Returns
    -------
    DemoSummary

    Examples
    --------
    >>> summary = demo()
    >>> summary.found / summary.planted > 0.9
    True
    """
    from sklearn.datasets import load_digits  # slow to import

    digits, table = load_digits(), Path(folder, "digits.csv")
    order = np.random.default_rng(seed).permutation(len(digits.target))
    truth = digits.target[order]
    labels = flip_labels(truth, even_matrix(10, DEMO_NOISE_RATE), seed)
    pixels = pl.from_numpy(digits.data[order].astype(int), digits.feature_names)
    with guarding({table: _DIGITS}, []), table_writer(table) as write:
        write(pixels.with_columns(label=labels, truth=truth))
    audit = audit_file(
        table,
        "label",
        ignore=["truth"],
        out=folder,
        seed=seed,
        pictures=lambda rows: {row: _drawn(digits.images[order[row]]) for row in rows},
    )
    flagged = pl.read_csv(Path(folder, RANKED), glob=False).filter("flagged")["row"]
    is_wrong = labels != truth
    stream = learn(table, "label", truth="truth", out=Path(folder, "predictions.csv"), seed=seed)
    return DemoSummary(audit, int(is_wrong.sum()), int(is_wrong[flagged].sum()), stream)


def _drawn(ink: NDArray[np.float64]) -> str:
    squares = "".join(
        f'<path d="M{x} {y}h1v1h-1" opacity="{darkness / 16:.2f}"/>'
        for (y, x), darkness in np.ndenumerate(ink)
        if darkness
    )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8">{squares}</svg>'
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
