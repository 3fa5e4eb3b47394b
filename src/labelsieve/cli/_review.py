import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar
from labelsieve.cli._summaries import print_standing

if TYPE_CHECKING:
    from labelsieve.review.session import Standing


@click.command(short_help="Check rows in a browser, a spreadsheet or Label Studio.")
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option(
    "--goal",
    type=click.Choice(["find", "fix"]),
    default="find",
    show_default=True,
    help="Ask about the likeliest errors, or about the rows that teach most, so that "
    "clean --suspects relabel corrects the rest.",
)
@click.option(
    "--export",
    type=options.FILE,
    help="Write the next rows for someone else: .xlsx, .csv, or .json for Label Studio.",
)
@click.option(
    "--rows",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    metavar="N",
    help="To export.",
)
@click.option(
    "--merge",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the answers in an exported file. May be repeated.",
)
@click.option("--encoding", default="utf-8", metavar="NAME", help="Of a merged file, if not UTF-8.")
@click.option(
    "--random",
    "only_random",
    is_flag=True,
    help="Draw every row at random, which narrows the error rate's interval fastest.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Else a free one."
)
@options.moved_data
@options.as_json
def review(
    folder: Path,
    goal: Literal["find", "fix"],
    export: Path | None,
    rows: int,
    merge: tuple[Path, ...],
    encoding: str,
    only_random: bool,
    port: int,
    data: Path | None,
    as_json: bool,
) -> None:
    """Check rows of the audit or evaluation in DIR, which keeps the answers and follows them.

    With --export, --merge or --json it does that and ends. Else it serves a page on this machine
    until you press Ctrl-C. DIR may also be the --state of a stream that was run with --ask.
    """
    if (folder / "inbox.sqlite").exists() or (folder / "checkpoint").exists():
        if export or merge or only_random or goal != "find":
            raise ls.InputError(
                "A stream chooses its own questions, and they are answered on the page."
            )
        _review_stream(folder, port, as_json)
        return
    opened: ls.Review | ls.EvaluationReview
    with progress_bar() as bar:
        bar.show("Working", None)
        if not (folder / "evaluation.zip").exists():
            opened = ls.Review(
                folder,
                data=data,
                goal=goal,
                only_random=only_random,
                on_note=bar.note,
                on_progress=bar.embedded,
            )
        elif only_random or goal != "find" or data:
            raise ls.InputError(
                "An evaluation draws its own rows and holds their cells, so it takes none of "
                "--goal, --random and --data."
            )
        else:
            opened = ls.EvaluationReview(folder, on_note=bar.note)
    with opened:
        merged = sum(opened.merge(path, encoding) for path in merge)
        exported = 0 if export is None else opened.export(export, rows)
        if not (merge or export or as_json):
            ls.serve_review(opened, port, _announce)
        opened.rerank()
        standing = opened.standing()
    scores = None if isinstance(opened, ls.Review) else ls.Evaluation.load(folder).summary()
    if as_json:
        figures = asdict(standing) | ({} if scores is None else scores.as_dict())
        click.echo(json.dumps({"merged": merged, "exported": exported, **figures}))
        return
    if merge:
        click.echo(f"New answers merged: {merged:,}.", err=True)
    if export:
        click.echo(
            f"Rows written to {export}: {exported:,}." if exported else "No row is left to export.",
            err=True,
        )
    if scores is None:
        print_standing(cast("Standing", standing))
    else:
        click.echo(f"{scores}\nOpen {folder / 'report.html'}.", err=True)


def _review_stream(folder: Path, port: int, as_json: bool) -> None:
    with ls.StreamReview(folder) as opened:
        if not as_json:
            ls.serve_review(opened, port, _announce)
        standing = opened.standing()
    if as_json:
        click.echo(json.dumps(asdict(standing)))
    else:
        click.echo(f"Answers: {standing.answered:,}. Open questions: {standing.open:,}.", err=True)


def _announce(address: str) -> None:
    click.echo(
        f"Review at {address}\nEach answer is saved at once. Press Ctrl-C to stop.", err=True
    )
    if sys.stderr.isatty():
        click.launch(address)
