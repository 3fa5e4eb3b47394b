"""Notes, progress and rows. Only data goes to standard output."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import polars as pl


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

    def show(self, text: str, share: float | None) -> None:
        if self._bar is not None:
            total = None if share is None else 1
            self._bar.update(self._task, description=text, total=total, completed=share)
            self._bar.start()

    def embedded(self, done: int, count: int) -> None:
        is_done = done == count
        self.show(
            "Working" if is_done else f"Embedding {count:,}", None if is_done else done / count
        )

    def runs(self, done: int, count: int) -> None:
        self.show(f"{done:,} of {count:,} runs", done / count)

    def hide(self) -> None:
        """Clear the line until the next `show`."""
        if self._bar is not None and self._bar.live.is_started:
            self._bar.stop()

    def note(self, message: str) -> None:
        self.tell(f"Note: {message}")

    def tell(self, message: str) -> None:
        self.hide()
        click.echo(message, err=True)


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.hide()


@contextmanager
def row_printer(
    bar: ProgressBar, source: str, prints: bool
) -> Iterator[Callable[["pl.DataFrame", float | None], None]]:
    """Takes each block of results: prints it if asked to, and moves the bar."""
    from labelsieve.io import table_writer

    with table_writer(None) as print_rows:

        def on_rows(rows: "pl.DataFrame", share_read: float | None) -> None:
            if prints:
                if sys.stdout.isatty():
                    bar.hide()
                print_rows(rows)
            if not (source == "-" and sys.stdin.isatty()):
                bar.show(f"{rows['row'][-1] + 1:,} rows", share_read)

        yield on_rows


def reporting(inputs: list[str | Path | None], *reports: Path) -> AbstractContextManager[None]:
    """For a job that ends in reports, which must not fail on a file in their way."""
    from labelsieve.io import REPORT_PAGE, guarding

    return guarding(dict.fromkeys(reports, REPORT_PAGE), inputs)
