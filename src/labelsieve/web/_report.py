"""Reports: each is one HTML file, with no scripts and no outside requests."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from labelsieve.data import replacing
from labelsieve.metrics import noise_matrix
from labelsieve.web._charts import Line, Mark, row_ticks, share_chart
from labelsieve.web._plan_page import plan_page
from labelsieve.web._stress_page import stress_page

if TYPE_CHECKING:
    from labelsieve.auditing import Audit, AuditSummary
    from labelsieve.studies._stress_result import Stress
    from labelsieve.studies.planning._advice import Plan
    from labelsieve.workflows.streaming.summary import StreamSummary

_CLASSES_SHOWN, _EVENTS_SHOWN = 12, 20


def write_report(
    summary: "Audit | AuditSummary | StreamSummary | Stress | Plan", path: str | Path
) -> None:
    """Write the page for what `audit`, `audit_file`, `learn`, `stress` or `plan` returned."""
    # Told apart by their parts: importing the classes would load both jobs' libraries.
    found: Any = summary.summary() if hasattr(summary, "summary") else summary
    pages_by_part = {
        "windows": _stream_page,
        "runs": stress_page,
        "frontier": plan_page,
        "per_class": _audit_page,
    }
    make: Any = next(page for part, page in pages_by_part.items() if hasattr(found, part))
    name, parts = make(found)
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("labelsieve.web", path) for path in ("templates", ".")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent="{:.1%}".format, grouped="{:,.0f}".format, shares=noise_matrix)
    pages.filters["whole_percent"] = "{:.0%}".format
    page = pages.get_template(name).render(summary=found, **parts)
    with replacing(Path(path)) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _audit_page(summary: "AuditSummary") -> tuple[str, dict[str, Any]]:
    assessed = [k for k, found in enumerate(summary.per_class) if found.errors is not None]
    return "audit.html", {"shown": [k for k in _most_mixed_up(summary.joint) if k in assessed]}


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
