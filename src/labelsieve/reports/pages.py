"""Reports: each is one HTML file, with no scripts and no outside requests."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

_CLASSES_SHOWN, _EVENTS_SHOWN = 12, 20


def write_report(
    summary: "Audit | AuditSummary | StreamSummary | Stress | Plan", path: str | Path
) -> None:
    """Write the page for what `audit`, `audit_file`, `learn`, `stress` or `plan` returned."""
    kinds = (
        kind.__name__ for kind in type(summary).__mro__ if kind.__module__.startswith("labelsieve.")
    )
    if (make := next(filter(None, map(_PAGES.get, kinds)), None)) is None:
        raise InputError(
            f"A {type(summary).__name__} has no report. Pass what audit, audit_file, learn, stress "
            "or plan returned."
        )
    name, parts = make(summary)
    parts = {"summary": summary, "permissions": 0o777} | parts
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
    page = pages.get_template(name).render(parts)
    with (
        permitting(parts["permissions"]),
        guarding({Path(path): REPORT_PAGE}, []),
        replacing(Path(path)) as temporary,
    ):
        temporary.write_text(page, encoding="utf-8")


def _audit_page(summary: "AuditSummary") -> tuple[str, dict[str, Any]]:
    assessed = [k for k, found in enumerate(summary.per_class) if found.errors is not None]
    shown = [k for k in _most_mixed_up(summary.joint) if k in assessed]
    return "audit.html", {"summary": summary, "shown": shown, "permissions": summary.permissions}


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


# By the class's name, since importing the classes would load every job's libraries.
_PAGES: dict[str, Callable[[Any], tuple[str, dict[str, Any]]]] = {
    "Audit": lambda audit: _audit_page(audit.summary()),
    "AuditSummary": _audit_page,
    "StreamSummary": _stream_page,
    "Stress": stress_page,
    "Plan": plan_page,
}
