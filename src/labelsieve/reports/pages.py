"""Reports: each is one HTML file, with no scripts and no outside requests."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import jinja2
import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io import REPORT_PAGE, guarding, permitting, replacing
from labelsieve.metrics import noise_matrix
from labelsieve.reports.charts import Line, Mark, row_ticks, share_chart
from labelsieve.reports.plan_page import plan_page
from labelsieve.reports.stress_page import stress_page

if TYPE_CHECKING:
    from labelsieve.online.learning.summary import StreamSummary
    from labelsieve.review.audit import Audit
    from labelsieve.review.summary import AuditSummary
    from labelsieve.studies.planning.advice import Plan
    from labelsieve.studies.stress_result import Stress

_CLASSES_SHOWN, _EVENTS_SHOWN = 12, 20  # more would not fit a page; --json has them all


def write_report(
    summary: "Audit | AuditSummary | StreamSummary | Stress | Plan", path: str | Path
) -> None:
    """Write a result as one HTML page, which is as private as the file that it came from.

    Parameters
    ----------
    summary : Audit, AuditSummary, StreamSummary, Stress or Plan
        What `audit`, `audit_file`, `learn`, `stress`, `plan` or their file forms returned.
    path : str or Path
        The page. A file that is already there is replaced only if it is a report.

    Examples
    --------
    >>> import polars as pl
    >>> import labelsieve as ls
    >>> X, y = ls.online.generators.sea(500)
    >>> pl.DataFrame(X).with_columns(label=y).write_csv("stream.csv")
    >>> write_report(ls.learn("stream.csv", "label"), "report.html")
    >>> "stream.csv" in Path("report.html").read_text(encoding="utf-8")
    True
    """
    if _is_instance(summary, "review.audit", "Audit"):
        summary = cast("Audit", summary).summary()
    for module, name, make in _PAGES:
        if _is_instance(summary, module, name):
            _write_page(summary, *make(summary), Path(path))
            return
    raise InputError(
        f"A {type(summary).__name__} has no report. Pass what audit, audit_file, learn, stress "
        "or plan returned."
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: if the class's module has not been loaded, it can have no instance."""
    loaded = sys.modules.get(f"labelsieve.{module}")
    return loaded is not None and isinstance(value, getattr(loaded, name))


def _write_page(summary: Any, template: str, parts: dict[str, Any], path: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [
                jinja2.PackageLoader("labelsieve.reports"),
                jinja2.PackageLoader("labelsieve.review", "."),
            ]
        ),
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


def _audit_page(summary: "AuditSummary") -> tuple[str, dict[str, Any]]:
    assessed = [k for k, found in enumerate(summary.per_class) if found.errors is not None]
    shown = [k for k in _most_mixed_up(summary.joint) if k in assessed]
    return "audit.html", {"shown": shown}


def _stream_page(summary: "StreamSummary") -> tuple[str, dict[str, Any]]:
    def line(name: str, style: str, measure: str) -> Line:
        shares = [((w.start + w.stop) / 2, getattr(w.measures, measure)) for w in summary.windows]
        return Line(name, style, [point for point in shares if point[1] is not None])

    accuracy = [
        line("Against the given labels", "given", "accuracy_given"),
        line("True, estimated", "estimated", "accuracy_estimated"),
        line("True", "true", "accuracy_true"),
    ]
    noise = [
        line("Estimated", "estimated", "noise_rate_estimated"),
        line("True", "true", "noise_rate_true"),
    ]
    events = summary.events[-_EVENTS_SHOWN:]
    marks: list[Mark] = [(event.row, event.cause, event.message) for event in events]
    return "stream.html", {
        "accuracy": share_chart(accuracy, row_ticks(summary.records), summary.records, marks),
        "noise": share_chart(
            noise, row_ticks(summary.records), summary.records, marks, from_zero=True
        ),
        "events": events,
        "shown": _most_mixed_up(summary.whole.estimated),
    }


def _most_mixed_up(counts: NDArray[np.float64]) -> list[int]:
    wrong = counts * (1 - np.eye(len(counts)))
    involved = wrong.sum(axis=0) + wrong.sum(axis=1)
    return sorted(np.argsort(-involved)[:_CLASSES_SHOWN].tolist())


_PAGES: list[tuple[str, str, Callable[[Any], tuple[str, dict[str, Any]]]]] = [
    ("review.summary", "AuditSummary", _audit_page),
    ("online.learning.summary", "StreamSummary", _stream_page),
    ("studies.stress_result", "Stress", stress_page),
    ("studies.planning.advice", "Plan", plan_page),
]
