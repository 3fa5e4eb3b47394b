"""The report of a run over a stream: one HTML file, with no scripts and no outside requests."""

from pathlib import Path

import jinja2
import numpy as np

from labelsieve.data import replacing
from labelsieve.web._charts import Line, share_chart
from labelsieve.workflows import StreamSummary, noise_matrix

_CLASSES_SHOWN = 12


def write_report(summary: StreamSummary, path: str | Path) -> None:
    """Write the page for a summary that `learn` or `demo` returned."""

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
    wrong = summary.whole.estimated * (1 - np.eye(len(summary.classes)))
    involved = wrong.sum(axis=0) + wrong.sum(axis=1)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("labelsieve.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent="{:.1%}".format, grouped="{:,.0f}".format, shares=noise_matrix)
    page = pages.get_template("stream.html").render(
        summary=summary,
        accuracy=share_chart(accuracy, summary.rows),
        noise=share_chart(noise, summary.rows, from_zero=True),
        shown=sorted(np.argsort(-involved)[:_CLASSES_SHOWN].tolist()),
    )
    with replacing(Path(path)) as temporary:
        temporary.write_text(page, encoding="utf-8")
