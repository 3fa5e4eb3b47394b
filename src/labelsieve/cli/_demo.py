import shlex
from pathlib import Path

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import reporting
from labelsieve.cli._summaries import print_json


@click.command(short_help="A tour on handwritten digits with planted errors.")
@options.out_folder("labelsieve-demo")
@options.as_json
@options.seed
def demo(out: Path, as_json: bool, seed: int) -> None:
    """Plant wrong labels in scikit-learn's handwritten digits, find them, and learn anyway."""
    click.echo("Auditing handwritten digits, with about 30% of their labels made wrong.", err=True)
    with reporting([], out / "report.html", out / "stream.html"):
        summary = ls.demo(out, seed)
    ls.write_report(summary.audit, out / "report.html")
    ls.write_report(summary.stream, out / "stream.html")
    if as_json:
        print_json(summary)
        return
    table = shlex.quote(str(out / "digits.csv"))
    click.echo(
        f"\n{summary.audit.headline}\n\n"
        f"Here the truth is known: the audit's flags hold {summary.found:,} of the "
        f"{summary.planted:,} planted errors.\n"
        f"Open {out / 'report.html'} to see them. To run it yourself:\n"
        f"  labelsieve audit {table} --label label --ignore truth\n\n"
        f"Learning the same rows one by one, as a stream, got "
        f"{summary.stream.measures.accuracy_true:.1%} of the true classes right.\n"
        f"Open {out / 'stream.html'} for the charts. To run it yourself:\n"
        f"  labelsieve learn {table} --label label --truth truth",
        err=True,
    )
