"""Reports: each is one HTML file, with no scripts and no outside requests."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import jinja2

from labelsieve.errors import InputError
from labelsieve.reports.charts import Line, Mark, row_ticks, share_chart
from labelsieve.reports.plan_page import plan_page
from labelsieve.reports.stress_page import stress_page
from labelsieve.review.rendering import most_mixed_up, write_page
from labelsieve.review.report import audit_page

if TYPE_CHECKING:
    from labelsieve.evaluation.evaluation import Evaluation
    from labelsieve.evaluation.summary import EvaluationSummary
    from labelsieve.online.learning.summary import StreamSummary
    from labelsieve.review.audit import Audit
    from labelsieve.review.summary import AuditSummary
    from labelsieve.studies.planning.advice import Plan
    from labelsieve.studies.stress_result import Stress

    Result = Audit | AuditSummary | Evaluation | EvaluationSummary | StreamSummary | Stress | Plan

_EVENTS_SHOWN = 20  # more would not fit a page; --json has them all


def write_report(
    summary: "Result",
    path: str | Path,
) -> None:
    """Write a result as one HTML page, which is as private as the file that it came from.

    Parameters
    ----------
    summary : Audit, AuditSummary, Evaluation, EvaluationSummary, StreamSummary, Stress or Plan
        What `audit`, `evaluate`, `learn`, `stress`, `plan` or their file forms returned.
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
    if _is_instance(summary, "evaluation.evaluation", "Evaluation"):
        summary = cast("Evaluation", summary).summary()
    if _is_instance(summary, "evaluation.summary", "EvaluationSummary"):
        from labelsieve.evaluation.report import write_evaluation_page

        write_evaluation_page(cast("EvaluationSummary", summary), Path(path))
        return
    for module, name, make in _PAGES:
        if _is_instance(summary, module, name):
            write_page(
                summary, *make(summary), Path(path), jinja2.PackageLoader("labelsieve.reports")
            )
            return
    raise InputError(
        f"A {type(summary).__name__} has no report. Pass what audit, audit_file, evaluate, learn, "
        "stress or plan returned."
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: if the class's module has not been loaded, it can have no instance."""
    loaded = sys.modules.get(f"labelsieve.{module}")
    return loaded is not None and isinstance(value, getattr(loaded, name))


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
        "shown": most_mixed_up(summary.whole.estimated),
    }


_PAGES: list[tuple[str, str, Callable[[Any], tuple[str, dict[str, Any]]]]] = [
    ("review.summary", "AuditSummary", audit_page),
    ("online.learning.summary", "StreamSummary", _stream_page),
    ("studies.stress_result", "Stress", stress_page),
    ("studies.planning.advice", "Plan", plan_page),
]
