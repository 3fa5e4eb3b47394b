from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar
from labelsieve.cli._summaries import print_json


@click.command(short_help="Score models on the true labels of a noisy test set.")
@click.argument("source", metavar="DATA")
@click.option("--label", metavar="COLUMN", help="The given labels; some may be wrong or blank.")
@click.option(
    "--predictions",
    multiple=True,
    required=True,
    metavar="COLUMN|FILE",
    help="One model's: a column of classes, the prefix of a column of probabilities for each "
    "class, or a file of either. NAME=... names the model. May be repeated.",
)
@click.option(
    "--train",
    type=options.FILE,
    help="The training table. Test rows that it holds too are listed, and scored apart.",
)
@click.option(
    "--precision",
    type=options.share,
    metavar="SHARE",
    help="Find the threshold of probability that gives this precision, such as 0.9.",
)
@click.option("--recall", type=options.share, metavar="SHARE", help="Likewise, for a recall.")
@click.option(
    "--positive", metavar="CLASS", help="The class that thresholds are for; else the rarest."
)
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="CLASS",
    help="A class that no row is labelled with. May be repeated.",
)
@options.row_id
@options.ignore
@options.use
@options.images
@options.out_folder("labelsieve-evaluation")
@options.as_json
@options.seed
@options.labels
@options.reading
def evaluate(source: str, out: Path, as_json: bool, **settings: Any) -> None:
    """Score the predictions for the test set in DATA, and choose rows to check.

    Check them with `labelsieve review`. The folder's report.html and summary.json then give each
    score on the true labels, with a 95% interval, and say whether the winner is settled.
    """
    with progress_bar() as bar:
        bar.show("Working", None)
        summary = ls.evaluate_file(source, out=out, on_note=bar.note, **settings)
    if as_json:
        print_json(summary)
    else:
        advice = f"Open {out / 'report.html'}. To check rows, run: labelsieve review {out}"
        click.echo(f"{summary}\n{advice}", err=True)
