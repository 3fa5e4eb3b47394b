"""The report of an evaluation."""

import math
from pathlib import Path

import jinja2

from labelsieve.evaluation.summary import EvaluationSummary
from labelsieve.review.rendering import write_page

_CLASSES_SHOWN = 30  # the largest; summary.json has them all


def write_evaluation_page(summary: EvaluationSummary, path: Path) -> None:
    shares = summary.class_shares_given
    largest = set(sorted(shares, key=shares.__getitem__, reverse=True)[:_CLASSES_SHOWN])
    parts = {"classes": [name for name in shares if name in largest], "is_nan": math.isnan}
    write_page(
        summary, "evaluation.html", parts, path, jinja2.PackageLoader("labelsieve.evaluation")
    )
