from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar, reporting
from labelsieve.cli._summaries import print_json

if TYPE_CHECKING:
    from labelsieve.studies.stress_result import Stress

_SHOWN = 12  # standings that fit a terminal; the report has them all


def _levels(text: str) -> list[float]:
    return [options.share(level) for level in text.split(",")]


@click.command(short_help="Measure how models and filters degrade as noise rises.")
@click.argument("source", metavar="DATA")
@click.option("--label", metavar="COLUMN", help="The labels, which are taken to be right.")
@options.models("robust, c45, forest, knn and linear; with --stream, methods of learn, or active")
@click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="NAME",
    help="May be repeated. By default ipf; also none, audit, or any filter of audit --filter.",
)
@click.option(
    "--noise",
    multiple=True,
    metavar="KIND",
    help=f"May be repeated. By default even and pair. {options.NOISE_KINDS}",
)
@click.option(
    "--levels", type=_levels, default="0,0.1,0.2,0.3,0.4", show_default=True, metavar="RATES"
)
@click.option("--repeats", type=click.IntRange(1, 1000), default=5, show_default=True, metavar="N")
@click.option("--stream", is_flag=True, help="Predict each row in order, then learn it.")
@click.option(
    "--change",
    type=int,
    metavar="ROW",
    help="Where a stream's world changes, for the recovery time.",
)
@options.study("labelsieve-stress")
def stress(source: str, out: Path, as_json: bool, **settings: Any) -> None:
    """Plant rising noise in the training rows of DATA, and score each model on clean rows.

    The result is a folder with report.html, table.csv and runs.csv. Finished runs are kept there,
    so the same command goes on after an interruption, and a further model costs only its own runs.
    """
    settings |= {name: list(settings[name]) or None for name in ("models", "filters", "noise")}
    with reporting([source], out / "report.html"), progress_bar() as bar:
        bar.show("Working", None)
        found = ls.stress_file(source, out=out, on_note=bar.note, on_progress=bar.runs, **settings)
        ls.write_report(found, out / "report.html")
    if as_json:
        print_json(found)
    else:
        click.echo(
            _summary(found)
            + f"\nOpen {out / 'report.html'}. All figures are in {out / 'table.csv'}.",
            err=True,
        )


def _summary(found: "Stress") -> str:
    lines = []
    for noise in found.noises:
        standings = found.standings(noise)[:_SHOWN]
        names = [
            one["model"] + f" after {one['filter']}" * (one["filter"] != "none")
            for one in standings
        ]
        width, level = max(map(len, [*names, noise])) + 2, f"at {standings[0]['level']:.0%}"
        lines.append(f"{noise:<{width}}{'at 0%':>8}{level:>8}   loses 2 points past")
        lines += [
            f"  {name:<{width - 2}}{one['clean']:>8.1%}{one['accuracy']:>8.1%}   {one['bears']:.0%}"
            for name, one in zip(names, standings, strict=True)
        ]
    return "\n".join(lines)
