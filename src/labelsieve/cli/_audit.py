from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar, reporting
from labelsieve.cli._summaries import print_audit, print_json

_GATE_FAILED = 1


def _limit(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is not None and not 0 <= options.share(text) < 1:
        raise click.BadParameter(f"{text!r} is no share below 1. Write one as 0.12 or 12%.")
    return None if text is None else options.share(text)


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
@click.option(
    "--against",
    type=options.FOLDER,
    help="Judge DATA as a new batch, by the audit in this folder, its options and its answers.",
)
@click.option(
    "--fail-above",
    metavar="RATE",
    callback=_limit,
    help="Exit with 1 if the error rate is above this, such as 0.12 or 12%. Until rows have been "
    "checked, that is its floor.",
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
def audit(source: str, out: Path, fail_above: float | None, as_json: bool, **settings: Any) -> None:
    """Find the wrong labels in DATA.

    DATA is a CSV, TSV, JSON Lines, Parquet, Excel, ARFF, KEEL or svmlight file, - for standard
    input, or a folder or archive with a folder of images for each class. The result is a folder
    with report.html, ranked.csv, evidence.csv and summary.json.
    """
    report = out / "report.html"
    stored = settings["against"] and settings["against"] / "audit.zip"  # it may be more private
    with reporting([source, stored], report), progress_bar() as bar:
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
    if fail_above is not None:
        click.echo(str(gate := summary.gate(fail_above)), err=True)
        if gate.failed:
            raise click.exceptions.Exit(_GATE_FAILED)
