from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar, row_printer
from labelsieve.cli._summaries import print_stream


@click.command(short_help="Predict each row of a stream, then learn from it.")
@click.argument("source")
@click.option("--label", required=True, metavar="COLUMN", help="The labels; some may be wrong.")
@click.option(
    "--method",
    default="voting",
    metavar="NAME",
    help="voting (the default, and the most accurate), slim (the fastest), rad, or a plain "
    "learner: perceptron, pa, pa1, pa2, sgd, sgd-huber, sgd-tukey, sgd-gce, sgd-symmetric, arow, "
    "svm. rad-NAME shields a plain learner from wrong labels; rad is rad-sgd.",
)
@click.option("--truth", metavar="COLUMN", help="The true classes, used for scoring only.")
@options.ignore
@click.option("--trusted", type=options.FILE, help="Rows whose labels are right, to learn first.")
@options.rows_out
@click.option("--report", type=options.FILE, help="Write a page of charts here: .html.")
@options.as_json
@options.seed
@options.labels
@options.reading
def learn(
    source: str, out: Path | None, report: Path | None, as_json: bool, **settings: Any
) -> None:
    """Predict each row of SOURCE, then learn from it, and say how likely its label is wrong.

    SOURCE is a CSV, TSV, JSON Lines, Parquet, Excel, ARFF, KEEL or svmlight file, or - for
    standard input. The result has the columns row, predicted, confidence and p_wrong. It goes to
    standard output, unless --out or --json is given.
    """
    from labelsieve.data import refuse_overwriting

    out = None if out == Path("-") else out
    refuse_overwriting([out, report], [source, settings["trusted"]])
    with progress_bar() as bar, row_printer(bar, source, out is None and not as_json) as on_rows:
        summary = ls.learn(source, out=out, on_rows=on_rows, on_note=bar.note, **settings)
    if report is not None:
        ls.write_report(summary, report)
    print_stream(summary, as_json)
