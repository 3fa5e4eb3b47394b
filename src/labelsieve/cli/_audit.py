from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar, reporting
from labelsieve.cli._summaries import print_audit, print_json


@click.command(short_help="Rank the labels of a table by how likely they are wrong.")
@options.labelled_table(is_required=True)
@click.option(
    "--proba",
    type=options.FILE,
    help="Judge by your own model's out-of-sample probabilities: a table with the same rows, and "
    "a column for each class.",
)
@options.votes
@click.option(
    "--trust-class",
    multiple=True,
    metavar="CLASS",
    help="A label that is known to be right wherever it was given, such as confirmed fraud. Its "
    "rows are never flagged. May be repeated.",
)
@options.cluster
@click.option(
    "--filter",
    metavar="NAME",
    help="Let a classic filter say which rows are flagged: ef, cvcf, ipf, enn, or another of 31.",
)
@options.out_folder("labelsieve-audit")
@options.as_json
@options.seed
@options.labels
@options.reading
def audit(source: str, out: Path, as_json: bool, **settings: Any) -> None:
    """Find the wrong labels in DATA.

    DATA is a CSV, TSV, JSON Lines, Parquet, Excel, ARFF, KEEL or svmlight file, - for standard
    input, or a folder or archive with a folder of images for each class. The result is a folder
    with report.html, ranked.csv, evidence.csv and summary.json.
    """
    report = out / "report.html"
    with reporting([source], report), progress_bar() as bar:
        bar.show("Working", None)
        summary = ls.audit_file(
            source, out=out, on_note=bar.note, on_progress=bar.embedded, **settings
        )
        ls.write_report(summary, report)
    if as_json:
        print_json(summary)
    else:
        print_audit(summary)
        click.echo(f"Open {report}. Every row is in {out / 'ranked.csv'}.", err=True)
