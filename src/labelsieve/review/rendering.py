"""Fills in the page that all reports share: one HTML file, with no scripts or outside requests."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from labelsieve.io import REPORT_PAGE, guarding, permitting, replacing
from labelsieve.metrics import noise_matrix

CLASSES_SHOWN = 12  # more would not fit a page; --json has them all


def write_page(
    summary: Any, template: str, parts: dict[str, Any], path: Path, *homes: jinja2.BaseLoader
) -> None:
    """`homes` hold the templates of other packages."""
    own = [jinja2.PackageLoader("labelsieve.review", name) for name in ("templates", "static")]
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*homes, *own]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent="{:.1%}".format, grouped="{:,.0f}".format, shares=noise_matrix)
    pages.filters["whole_percent"] = "{:.0%}".format
    page = pages.get_template(template).render(parts, summary=summary)
    with (
        permitting(summary.permissions),
        guarding({path: REPORT_PAGE}, []),
        replacing(path) as temporary,
    ):
        temporary.write_text(page, encoding="utf-8")


def most_mixed_up(counts: NDArray[np.float64]) -> list[int]:
    """The classes of a matrix that a page has room for."""
    wrong = counts * (1 - np.eye(len(counts)))
    involved = wrong.sum(axis=0) + wrong.sum(axis=1)
    return sorted(np.argsort(-involved)[:CLASSES_SHOWN].tolist())
