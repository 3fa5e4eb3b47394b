"""A stress test or a plan, from a file to a folder."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from labelsieve.detect.side_files import read_votes
from labelsieve.errors import InputError, Notes
from labelsieve.features.labelled import Labelled, numbered, read_labelled, screened
from labelsieve.features.matching import typed_columns
from labelsieve.features.pixels import SIDE, pixels_of
from labelsieve.features.preparing import Choices, Prepared
from labelsieve.io import (
    REPORT_PAGE,
    Matching,
    OutputKind,
    ReadOptions,
    Targets,
    guarding,
    json_kind,
    permissions_of,
    replacing_together,
    results_kind,
    table_writer,
    write_json,
)
from labelsieve.io.source import TableSource, checked_path
from labelsieve.studies.planning.advice import Plan
from labelsieve.studies.planning.plan import MODELS, plan
from labelsieve.studies.planning.prices import read_tiers
from labelsieve.studies.stress import stress
from labelsieve.studies.stress_result import Stress

_FINISHED, _SUMMARY = "finished.jsonl", "summary.json"
_RUNS = OutputKind.by_opening("a list of finished runs", r'\n\["')
_STRESS_FILES = {
    "table.csv": results_kind(
        "a stress test's table", "noise,model,filter,level,measure,mean,low,high"
    ),
    "runs.csv": results_kind("a stress test's runs", "noise,.*repeat,.*"),
    _SUMMARY: json_kind("a stress test's summary", "table", "forecasts"),
    _FINISHED: _RUNS,
}
_PLAN_FILES = {
    "plan.csv": results_kind("a plan", "part,.*cost.*"),
    _SUMMARY: json_kind("a plan's summary", "advice", "frontier"),
    _FINISHED: _RUNS,
}


def stress_file(
    source: str | Path,
    label: str | None = None,
    *,
    out: str | Path = "labelsieve-stress",
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_note: Callable[[str], None] = lambda message: None,
    **settings: Any,
) -> Stress:
    """Measure how models fare as noise rises: the Python form of `labelsieve stress`.

    Parameters
    ----------
    source : str or Path
        The table, or `-` for standard input.
    label : str or None
        The column of labels. None for a format that names its own.
    out : str or Path, default="labelsieve-stress"
        A folder for the results. A call that was stopped goes on from the runs that it holds.
    id, group, ignore, use, embed, images
        What the columns are for, and where their images are, as for `audit_file`.
    labels : {"auto", "loose", "exact"}, default="auto"
        Whether spellings such as `Billing` and `billing ` are one class, as for `audit_file`.
    options : ReadOptions, optional
        How to read the file, where that should not be detected.
    on_note : callable, optional
        Called with each remark on the input.
    **settings
        Further keywords of `stress`.

    Returns
    -------
    Stress

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> pl.DataFrame(X).with_columns(label=y).write_csv("iris.csv")
    >>> found = stress_file("iris.csv", "label", models="1nn", noise="even:0.3", n_jobs=1)
    >>> found.rows, Path("labelsieve-stress/table.csv").exists()
    (150, True)
    """
    folder, note = Path(out), Notes(on_note)
    own = TableSource.of(
        source,
        label,
        id=id,
        group=group,
        ignore=ignore,
        use=use,
        embed=embed,
        images=images,
        labels=labels,
        options=options,
    )
    with _guarding(folder, _STRESS_FILES, own.files):
        table = screened(read_labelled(own, note), own.use, note)
        X, y = _features(table, table.classes, own, note), numbered(table.classes)
        settings |= {"groups": table.groups, "use": own.use, "cache": folder / _FINISHED}
        found = _named(stress(X, y, **settings), own, note)
        _write(folder, {"table.csv": found.table, "runs.csv": found.runs}, found.as_dict())
    return found


def plan_file(
    source: str | Path,
    label: str | None,
    tiers: str | Path,
    *,
    out: str | Path = "labelsieve-plan",
    votes: str | Path | None = None,
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    models: Any = None,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_note: Callable[[str], None] = lambda message: None,
    **settings: Any,
) -> Plan:
    """Choose which labels to buy, from a pilot: the Python form of `labelsieve plan`.

    Parameters
    ----------
    source : str or Path
        The table, or `-` for standard input.
    label : str or None
        The column of labels. None for a format that names its own.
    tiers : str or Path
        A price list with the columns tier, price and noise, or `"published"`.
    out : str or Path, default="labelsieve-plan"
        A folder for the results. A call that was stopped goes on from the runs that it holds.
    votes : str or Path, optional
        A table of each annotator's labels for the pilot.
    id, group, ignore, use, embed, images
        What the columns are for, and where their images are, as for `audit_file`.
    models : str, object, list or dict, optional
        As for `plan`. For images, the default also has `"cnn"` if PyTorch is installed.
    labels : {"auto", "loose", "exact"}, default="auto"
        Whether spellings such as `Billing` and `billing ` are one class, as for `audit_file`.
    options : ReadOptions, optional
        How to read the file, where that should not be detected.
    on_note : callable, optional
        Called with each remark on the input.
    **settings
        Further keywords of `plan`, such as `pool` and `budget`.

    Returns
    -------
    Plan

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> pl.DataFrame(X).with_columns(label=y).write_csv("iris.csv")
    >>> pl.DataFrame({"tier": "expert", "price": 0.5, "noise": 0}).write_csv("prices.csv")
    >>> found = plan_file("iris.csv", "label", "prices.csv", budget=50, models="knn", n_jobs=1)
    >>> found.best.tier.name
    'expert'
    """
    folder, note = Path(out), Notes(on_note)
    own = TableSource.of(
        source,
        label,
        id=id,
        group=group,
        ignore=ignore,
        use=use,
        embed=embed,
        images=images,
        votes=votes,
        labels=labels,
        options=options,
    )
    with _guarding(folder, _PLAN_FILES, [*own.files, checked_path(tiers)]):
        prices = read_tiers(tiers, own.options)
        table = screened(read_labelled(own, note), own.use, note)
        y, cast = (table.classes, None) if votes is None else read_votes(own, table, note)
        X = _features(table, y, own, note)
        if not models:
            is_pixels = not isinstance(X, pl.DataFrame)
            models = [*MODELS, "cnn"] if is_pixels and find_spec("torch") else MODELS
        settings |= {"votes": cast and cast.frame, "models": models, "groups": table.groups}
        settings |= {"use": own.use, "cache": folder / _FINISHED}
        found = _named(plan(X, y if y.count() else None, prices, **settings), own, note)
        _write(folder, {"plan.csv": found.table()}, found.as_dict())
    return found


def _guarding(
    folder: Path, files: dict[str, OutputKind], inputs: list[str | None]
) -> AbstractContextManager[None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file. Name a folder.")
    return guarding({folder / name: kind for name, kind in files.items()}, inputs)


def _features(table: Labelled, y: pl.Series, source: TableSource, note: Notes) -> Any:
    """Images and pretrained models are read once, and not in every run."""
    if source.embed:
        blank = Targets.of([row % 2 for row in range(len(y))], None)  # no label is needed
        choices = Choices.of(source.use, source.embed, table.images, suspects_label_copies=False)
        prepared = Prepared.of(typed_columns(table.features), blank, choices)
        made = {
            str(c.name): c.cells for c in prepared.columns if c.name not in table.features.columns
        }
        embedded = [str(embedding.column) for embedding in prepared.preparer.embeddings]
        return pl.DataFrame([*table.features.drop(embedded), *pl.DataFrame(made)])
    if (pixels := pixels_of(table.features, table.images)) is None:
        return table.features
    note(f"Only the images are used, at {SIDE} by {SIDE} pixels. For photos, --embed does better.")
    return pixels


def _named(found: Any, source: TableSource, note: Notes) -> Any:
    """Call while the inputs are guarded, so that the result knows how private they are."""
    for message in found.notes:
        note(message)
    return replace(found, source=source.name, notes=note.all, permissions=permissions_of([]))


def _write(folder: Path, tables: dict[str, pl.DataFrame], summary: dict[str, Any]) -> None:
    stale = ["report.html"] if REPORT_PAGE.is_kind_of(folder / "report.html") else []
    with replacing_together(folder, stale) as files:
        for name, frame in tables.items():
            with table_writer(files / name) as write:
                write(frame.with_columns(pl.col(pl.Float64).round_sig_figs(8)))
        write_json(files / _SUMMARY, summary)
