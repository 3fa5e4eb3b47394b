from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar
from labelsieve.cli._summaries import print_json


@click.command(short_help="Write the table with its reviewed labels corrected.")
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The new table, or a new folder for images. Never the audited one.",
)
@click.option(
    "--suspects",
    type=click.Choice(["keep", "drop", "relabel"]),
    default="keep",
    show_default=True,
    help="What becomes of flagged rows that nobody has checked.",
)
@options.moved_data
@options.as_json
def clean(folder: Path, out: Path, as_json: bool, **settings: Any) -> None:
    """Apply the answers in the audit folder DIR to a copy of its table.

    The copy has the table's own format, and every other cell as it was. The changes are listed in
    a second file beside it.
    """
    with progress_bar() as bar:
        bar.show("Working", None)
        summary = ls.clean(folder, out, on_note=bar.note, on_progress=bar.embedded, **settings)
    if as_json:
        print_json(summary)
        return
    counts = {
        "Corrected by reviewers": summary.corrected,
        "Left blank, as of none of the classes": summary.blanked,
        "Unchecked suspects relabelled": summary.relabelled,
        "Unchecked suspects dropped": summary.dropped,
        "Unchecked suspects left as they were (see --suspects)": summary.suspects_kept,
        "Left as they were, since reviewers disagree (see labelsieve review)": summary.disputed,
    }
    lines = [
        f"{what}: {count:,}."
        for place, (what, count) in enumerate(counts.items())
        if count or not place
    ]
    click.echo("\n".join([*lines, f"Wrote {out}, and its changes to {summary.changes}."]), err=True)
