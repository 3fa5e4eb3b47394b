"""Options that mean the same in every command."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

import labelsieve as ls

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

MODEL_NAMES = (
    "There are robust, c45, tree, forest, svm, linear, knn, 1nn, mlp, cnn, bayes, bagging, "
    "boosting, mcs, ovo-NAME, robust-NAME, a vote A+B+C, and your own as module:name."
)
NOISE_KINDS = (
    "For labels: even, pair, next, largest, matrix, confusable, by-features, adversarial, "
    "borderline, copies. For features: uniform-cells, gaussian, salt-and-pepper, missing."
)

seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Fixes all random choices."
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print the summary as JSON on standard output."
)

ignore = click.option(
    "--ignore", multiple=True, metavar="COLUMN", help="Not a feature. May be repeated."
)
row_id = click.option("--id", metavar="COLUMN", help="Names each row. Never a feature.")
group = click.option(
    "--group",
    metavar="COLUMN",
    help="Rows with the same value here, such as one customer's, do not vouch for each other.",
)
use = click.option(
    "--use",
    multiple=True,
    metavar="COLUMN",
    help="A feature, though it looks like an id or a copy of the label. May be repeated.",
)
jobs = click.option(
    "--jobs",
    "n_jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes; else one a core.",
    callback=lambda context, option, count: count or -1,
)
cluster = click.option(
    "--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."
)
tune = click.option(
    "--tune",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="So many trials of Optuna choose a model's settings, by the labels that it is given.",
)
votes = click.option(
    "--votes",
    type=FILE,
    help="Annotators' votes: a table with the columns row (or the id), annotator and vote. "
    "Then --label is optional.",
)
embed = click.option(
    "--embed",
    multiple=True,
    metavar="MODEL",
    help="A pretrained model for images, such as facebook/dinov2-small, or for text, such as "
    "sentence-transformers/all-MiniLM-L6-v2. May be repeated.",
)
images = click.option(
    "--images",
    type=click.Path(exists=True, path_type=Path),
    help="The folder or archive that image paths start from, if not the table's folder.",
)
moved_data = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="The audited table, if it is no longer where it was.",
)
rows_out = click.option(
    "--out", type=FILE, help="Write the rows here: .csv, .tsv, .jsonl or .parquet."
)
labels = click.option(
    "--labels",
    type=click.Choice(["auto", "exact", "loose"]),
    default="auto",
    help="Whether labels that differ in letter case or spaces are different classes. By default "
    "they are one class, unless the features tell them apart.",
)

_LABELLED_TABLE = [
    click.option(
        "--label",
        metavar="COLUMN",
        help="The labels; some may be wrong or blank. Folders of images need none.",
    ),
    row_id,
    group,
    ignore,
    use,
    embed,
    images,
]

_READING = [
    click.option(
        "--encoding", default="utf-8", metavar="NAME", help="Of a text file, if it is not UTF-8."
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, if the file does not show it.",
    ),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read 01/02/2024, if the file does not show it.",
    ),
    click.option(
        "--sheet", metavar="NAME", help="Of a workbook, if several have the label column."
    ),
]


def share(text: str) -> float:
    from labelsieve.noise.spec import share

    try:
        return share(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is no share. Write one as 0.05 or 5%.") from None


def labelled_table(is_required: bool) -> Callable[[Command], Command]:
    """DATA, and the roles of its columns."""

    def decorate(command: Command) -> Command:
        data = click.argument(
            "source", metavar="DATA" if is_required else "[DATA]", required=is_required
        )
        for option in reversed([data, *_LABELLED_TABLE]):
            command = option(command)
        return command

    return decorate


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the fields of `ReadOptions`, and hands them over as `options`."""

    @functools.wraps(command)
    def with_options(encoding: str, decimal: Any, dates: Any, sheet: Any, **others: Any) -> None:
        command(options=ls.ReadOptions(encoding, decimal, dates, sheet), **others)

    decorated: Callable[..., None] = with_options
    for option in reversed(_READING):
        decorated = option(decorated)
    return decorated


def models(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--model",
        "models",
        multiple=True,
        metavar="NAME",
        help=f"May be repeated. By default {default}. {MODEL_NAMES}",
    )


def study(folder: str) -> Callable[[Any], Any]:
    """What `stress` and `plan` share."""

    def decorate(command: Any) -> Any:
        shared = [
            tune,
            row_id,
            group,
            ignore,
            use,
            embed,
            images,
            jobs,
            cluster,
            out_folder(folder),
        ]
        for option in reversed([*shared, as_json, seed, labels, reading]):
            command = option(command)
        return command

    return decorate


def out_folder(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--out", type=FOLDER, default=default, show_default=True, help="The folder to write."
    )
