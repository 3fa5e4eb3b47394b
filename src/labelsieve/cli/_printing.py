"""Notes, progress and summaries. Only data goes to standard output."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from labelsieve.workflows import StreamSummary

_MEASURES = {
    "Accuracy on given labels": "accuracy_given",
    "True accuracy, estimated": "accuracy_estimated",
    "True accuracy": "accuracy_true",
    "Wrong labels, estimated": "noise_rate_estimated",
    "Wrong labels": "noise_rate_true",
}


class ProgressBar:
    """A bar on standard error, if that is a terminal."""

    def __init__(self) -> None:
        self._bar = None
        if sys.stderr.isatty():
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("", total=None)

    def show(self, rows: int, share: float | None) -> None:
        if self._bar is not None:
            total = None if share is None else 1
            self._bar.update(self._task, description=f"{rows:,} rows", total=total, completed=share)
            self._bar.start()

    def hide(self) -> None:
        """Clear the line until the next `show`."""
        if self._bar is not None and self._bar.live.is_started:
            self._bar.stop()

    def note(self, message: str) -> None:
        self.hide()
        click.echo(f"Note: {message}", err=True)


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.hide()


def print_summary(summary: "StreamSummary", as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(summary.as_dict()))
        return
    periods = [summary.whole, *(summary.periods if len(summary.periods) > 1 else [])]
    titles = ["all", *(f"{period.start:,}-" for period in periods[1:])]
    lines = [
        f"{summary.rows:,} rows, {summary.labelled:,} labelled, {len(summary.classes):,} classes."
        + summary.is_predictable * f" {summary.flagged:,} labels are more likely wrong than right.",
        _table_line("Rows", titles, titles),
    ]
    for name, measure in _MEASURES.items():
        shares = [getattr(period.measures, measure) for period in periods]
        if shares[0] is not None:
            cells = ["" if share is None else f"{share:.1%}" for share in shares]
            lines.append(_table_line(name, cells, titles))
    if summary.is_predictable:
        lines += [
            f"{share:.0%} of the rows of class {true!r} seem to be labelled {given!r}."
            for true, given, _, share in summary.commonest_mistakes(3)
        ]
    else:
        lines.append("The predictions are no better than guessing, so the estimates mean little.")
    click.echo("\n".join(lines), err=True)


def _table_line(name: str, cells: list[str], titles: list[str]) -> str:
    pairs = zip(cells, titles, strict=True)
    return f"  {name:<25}" + "".join(cell.rjust(1 + max(6, len(title))) for cell, title in pairs)
