import shlex
from pathlib import Path

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import print_summary


@click.command(short_help="A tour on handwritten digits with planted errors.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="labelsieve-demo",
    show_default=True,
    help="The folder to write.",
)
@options.as_json
@options.seed
def demo(out: Path, as_json: bool, seed: int) -> None:
    """Plant wrong labels in scikit-learn's handwritten digits, and learn from them anyway."""
    click.echo("Learning handwritten digits, with about 30% of their labels made wrong.", err=True)
    summary = ls.demo(out, seed)
    ls.write_report(summary, out / "report.html")
    print_summary(summary, as_json)
    click.echo(
        f"Open {out / 'report.html'} for the charts; each row's answer is in "
        f"{out / 'predictions.csv'}.\nTo run it yourself:\n"
        f"  labelsieve learn {shlex.quote(str(out / 'digits.csv'))} --label label --truth truth",
        err=True,
    )
