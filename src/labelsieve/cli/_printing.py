"""Notes, progress and summaries. Only data goes to standard output."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from labelsieve.workflows import StreamSummary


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
    measures = summary.measures
    shares = {
        "Accuracy against the given labels": measures.accuracy_given,
        "True accuracy, estimated": measures.accuracy_estimated,
        "True accuracy": measures.accuracy_true,
        "Wrong labels, estimated": measures.noise_rate_estimated,
        "Wrong labels": measures.noise_rate_true,
    }
    lines = [
        f"{summary.rows:,} rows, {summary.labelled:,} labelled, {len(summary.classes):,} classes. "
        f"{summary.flagged:,} labels are more likely wrong than right.",
        *(f"  {name:<34}{share:>7.1%}" for name, share in shares.items() if share is not None),
        *(
            f"  {share:.0%} of the rows of class {true!r} seem to be labelled {given!r}."
            for true, given, _, share in summary.commonest_mistakes(3)
        ),
    ]
    click.echo("\n".join(lines), err=True)
