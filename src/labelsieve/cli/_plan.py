from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar, reporting
from labelsieve.cli._summaries import print_json


@click.command(short_help="Say whose labels to buy, how many, and which model to train.")
@click.argument("source", metavar="PILOT")
@click.option("--label", metavar="COLUMN", help="The pilot's labels, which are taken to be right.")
@click.option(
    "--tiers",
    required=True,
    metavar="FILE",
    help="A price list with the columns tier, price and noise; or the example named published.",
)
@click.option("--pool", type=int, metavar="N", help="The items that could be labelled.")
@click.option("--budget", type=float, metavar="N", help="The most to spend.")
@click.option("--target", type=options.share, metavar="ACCURACY", help="Reach it for the least.")
@click.option(
    "--mistake-cost", type=float, metavar="N", help="Spend while it saves more than this a mistake."
)
@click.option("--predictions", type=int, metavar="N", help="To be made, for --mistake-cost.")
@click.option(
    "--pilot-noise",
    type=options.share,
    default="0",
    metavar="SHARE",
    help="Of the pilot's labels, if some are wrong.",
)
@options.votes
@click.option(
    "--expert-labels",
    "trusted",
    is_flag=True,
    help="With --votes: the labels are an expert's, and right.",
)
@options.models("robust, forest, svm, knn, mlp, tree and linear, and their best vote of three")
@options.study("labelsieve-plan")
def plan(source: str, out: Path, as_json: bool, **settings: Any) -> None:
    """Plan a labelling budget from PILOT, a labelled random sample of the items.

    It compares every tier, number of items, number of votes, a check of the suspects by a dearer
    tier, and model. The result is a folder with report.html and plan.csv.
    """
    settings["models"] = list(settings["models"])
    with reporting([source], out / "report.html"), progress_bar() as bar:
        bar.show("Working", None)
        found = ls.plan_file(source, out=out, on_note=bar.note, on_progress=bar.runs, **settings)
        ls.write_report(found, out / "report.html")
    if as_json:
        print_json(found)
    else:
        click.echo(found)
        click.echo(f"Open {out / 'report.html'} for the other options.", err=True)
