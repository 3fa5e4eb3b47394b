from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar
from labelsieve.cli._summaries import print_json, print_training


@click.command(short_help="Train a model that tolerates wrong labels.")
@options.labelled_table(is_required=False)
@click.option(
    "--answers", type=options.FOLDER, help="An audit's folder, whose answers are taken as true."
)
@click.option("--out", required=True, type=options.FILE, metavar="MODEL", help="The file to write.")
@click.option(
    "--model", default="robust", metavar="NAME", help=f"By default robust. {options.MODEL_NAMES}"
)
@options.tune
@options.as_json
@options.seed
@options.labels
@options.reading
def train(source: str | None, out: Path, as_json: bool, **settings: Any) -> None:
    """Learn the true classes from DATA, whose labels may be partly wrong.

    DATA is as for audit, and may be left out with --answers. The model is for
    `labelsieve predict` or RobustClassifier.load.
    """
    with progress_bar() as bar:
        bar.show("Working", None)
        summary = ls.train(source, out=out, on_note=bar.note, on_progress=bar.embedded, **settings)
    if as_json:
        print_json(summary)
    else:
        print_training(summary)
        click.echo(f"The model is in {out}.", err=True)
