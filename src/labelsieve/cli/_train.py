from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar
from labelsieve.cli._summaries import print_json

if TYPE_CHECKING:
    from labelsieve.training.scoring import ClassScore
    from labelsieve.training.train import TrainingSummary

_CLASSES_SHOWN, _WIDEST_NAME = 10, 30  # to keep the table short; --json has it all
_MANY_WRONG = 0.1  # of the labels; more move a class's scores by tens of points
_POOR_RECALL = 0.5


def _class_weight(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    if texts == ("balanced",):
        return "balanced"
    weights: dict[str, float] = {}
    for text in texts:
        name, _, weight = text.rpartition("=")
        if name in weights:
            raise click.BadParameter(f"the class {name!r} is given two weights.")
        try:
            weights[name] = float(weight if name else "")
        except ValueError:
            raise click.BadParameter(
                f"{text!r}. Pass balanced alone, or CLASS=WEIGHT for each class, such as fraud=20."
            ) from None
    return weights or None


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
@click.option(
    "--class-weight",
    multiple=True,
    metavar="balanced|CLASS=W",
    callback=_class_weight,
    help="Make all classes matter equally, however rare, or one W times as much as by default. "
    "CLASS=W may be repeated.",
)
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
        lines = [*_overall(summary), *_by_class(summary), *_gain(summary)]
        click.echo("\n".join([*lines, f"The model is in {out}."]), err=True)


def _overall(summary: "TrainingSummary") -> list[str]:
    wrong = "" if summary.flagged is None else f", of which {summary.flagged:,} seem wrong"
    scored = sum(score.rows for score in summary.by_class)
    return [
        f"Learned {len(summary.classes):,} classes from {summary.labelled:,} labelled rows{wrong}.",
        f"On {scored:,} unseen rows it predicts {summary.accuracy_given:.1%} of the given labels"
        f"{' and answers' if summary.trusted else ''} "
        f"(guessing: {summary.accuracy_of_guessing:.1%}).",
    ]


def _by_class(summary: "TrainingSummary") -> list[str]:
    """The worst recall first, so that a long table can be cut."""
    scores = sorted(summary.by_class, key=lambda s: (not s.rows, s.recall_given or 0, -s.rows))
    shown = scores[:_CLASSES_SHOWN]
    # Where a review overturned many labels, a model that disagrees with them may well be right.
    is_overturned = summary.trusted and (summary.flagged or 0) > _MANY_WRONG * summary.labelled
    missed = [] if is_overturned else list(filter(_is_missed, scores))
    width = max(len("Class"), *(len(_name(score)) for score in shown))
    lines = [f"  {'Class':<{width}} {'Rows':>9} {'Precision':>10} {'Recall':>7}  (of those labels)"]
    lines += [
        f"  {_name(score):<{width}} {score.rows:>9,} {_percent(score.precision_given):>10} "
        f"{_percent(score.recall_given):>7}" + (score in missed) * "  mostly missed"
        for score in shown
    ]
    if is_overturned:
        lines.append("Many of those labels seem wrong, so these scores say little of the model.")
    if len(scores) > len(shown):
        lines.append(
            f"These have the lowest recall. Of all {len(scores):,} classes, {len(missed):,} are "
            "mostly missed, and --json lists each."
        )
    largest = max(score.rows for score in scores)
    if not summary.is_weighted and any(2 * score.rows < largest for score in missed):
        lines.append("--class-weight balanced finds more of a rare class, with more false alarms.")
    return lines


def _is_missed(score: "ClassScore") -> bool:
    return score.recall_given is not None and score.recall_given < _POOR_RECALL


def _name(score: "ClassScore") -> str:
    name = " ".join(score.name.split())
    return name if len(name) <= _WIDEST_NAME else f"{name[: _WIDEST_NAME - 3]}..."


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _gain(summary: "TrainingSummary") -> list[str]:
    if (gain := summary.gain) is None:
        return ["Wrong labels move these scores. Only rows checked at random show the true ones."]
    verdict = "No gain is shown" if gain.low <= 0 else "They help"
    return [
        f"On {gain.rows:,} randomly checked rows, which were held out, a model is right in "
        f"{gain.before:.1%} without the {summary.trusted:,} answers and in {gain.after:.1%} with "
        "them.",
        f"{verdict}: the change is {100 * gain.low:+.1f} to {100 * gain.high:+.1f} points "
        "(95% interval).",
    ]
