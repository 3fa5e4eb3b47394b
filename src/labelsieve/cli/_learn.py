import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import print_summary, progress_bar

if TYPE_CHECKING:
    import polars as pl

_FILE = click.Path(dir_okay=False, path_type=Path)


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
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Not a feature. May be repeated.")
@click.option("--trusted", type=_FILE, help="Rows whose labels are right, to learn first.")
@click.option("--out", type=_FILE, help="Write the rows here: .csv, .tsv, .jsonl or .parquet.")
@click.option("--report", type=_FILE, help="Write a page of charts here: .html.")
@options.as_json
@options.seed
@options.reading
def learn(
    source: str,
    out: Path | None,
    report: Path | None,
    as_json: bool,
    encoding: str,
    decimal: Any,
    dates: Any,
    sheet: str | None,
    **settings: Any,
) -> None:
    """Predict each row of SOURCE, then learn from it, and say how likely its label is wrong.

    SOURCE is a CSV, TSV, JSON Lines, Parquet, Excel, ARFF, KEEL or svmlight file, or - for
    standard input. The result has the columns row, predicted, confidence and p_wrong. It goes to
    standard output, unless --out or --json is given.
    """
    from labelsieve.data import refuse_overwriting, table_writer

    out = None if out == Path("-") else out
    refuse_overwriting([out, report], [source, settings["trusted"]])
    with progress_bar() as bar, table_writer(None) as print_rows:

        def on_rows(rows: "pl.DataFrame", share_read: float | None) -> None:
            if out is None and not as_json:
                if sys.stdout.isatty():
                    bar.hide()
                print_rows(rows)
            if not (source == "-" and sys.stdin.isatty()):
                bar.show(rows["row"][-1] + 1, share_read)

        reading = ls.ReadOptions(encoding, decimal, dates, sheet)
        summary = ls.learn(
            source, out=out, options=reading, on_rows=on_rows, on_note=bar.note, **settings
        )
    if report is not None:
        ls.write_report(summary, report)
    print_summary(summary, as_json)
