"""From a test set and predictions to an `Evaluation`, in memory or from files."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from labelsieve.errors import InputError, Notes
from labelsieve.evaluation import folder as stored
from labelsieve.evaluation.blinding import columns_to_show
from labelsieve.evaluation.design import Design
from labelsieve.evaluation.evaluation import Evaluation
from labelsieve.evaluation.evidence import Evidence, Model
from labelsieve.evaluation.goals import goals_of
from labelsieve.evaluation.holdout import Holdout
from labelsieve.evaluation.predictions import PredictionReader, as_frame, as_series
from labelsieve.evaluation.summary import EvaluationSummary
from labelsieve.features.labelled import numbered, read_as_stored, read_labelled
from labelsieve.io import (
    Matching,
    ReadOptions,
    Table,
    Targets,
    Typed,
    as_names,
    check_outputs,
    column_named,
    find_column,
    loose_label,
    pairs_rows,
    read_classes,
    read_table,
)
from labelsieve.io.images import image_bytes
from labelsieve.io.source import TableSource

Note = Callable[[str], None]


@pairs_rows
def evaluate(
    y: Any,
    predictions: Any,
    X: Any = None,
    seed: int = 0,
    *,
    train: Any = None,
    ids: Any = None,
    classes: Iterable[Hashable] = (),
    use: Sequence[str] = (),
    precision: float | None = None,
    recall: float | None = None,
    positive: Hashable = None,
    on_note: Note = lambda message: None,
) -> Evaluation:
    """Score models on the true labels of a test set, by checking a few of its rows.

    Parameters
    ----------
    y
        The given labels. Some may be wrong or missing.
    predictions
        By each model's name: its classes, its probabilities, or a frame or file of either. An
        array's columns are the sorted classes. A frame with a column for each model will do too.
    X
        The features. They are shown to reviewers and compared with `train`, and affect no score.
    seed
        Fixes which rows are checked.
    train
        The training table, or its file. Test rows that it holds too are listed in `leaks`.
    ids
        A name for each row. A frame or file of predictions that has a column named as this Series
        is, or else `id`, is matched by it.
    classes
        Classes that no row is labelled with.
    use
        Columns to show to reviewers, though they seem to tell a prediction or the label.
    precision, recall, positive
        What the report gives thresholds for, as in `Evaluation.threshold`.
    on_note
        Called with each remark.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import numpy as np
    >>> truth = np.arange(1000) % 2
    >>> given = np.where(np.arange(1000) % 5 == 0, 1 - truth, truth)
    >>> scores = evaluate(given, {"mimic": given})
    >>> rows = scores.next_rows(100)
    >>> scores.answer(rows, truth[rows])
    >>> scores.accuracy("mimic").low < 0.8 < scores.accuracy("mimic").high < 1
    True
    """
    note, targets = Notes(on_note), _targets(y, classes)
    columns = [] if X is None else list(Table(X).typed())
    named = None if ids is None else as_series(ids).alias(str(getattr(ids, "name", "") or "id"))
    for what, cells in (("X", columns[0].cells if columns else None), ("ids", named)):
        if cells is not None and len(cells) != len(targets.given):
            raise InputError(
                f"{what} has {len(cells):,} rows and y has {len(targets.given):,}. They must be "
                "equally long."
            )
    reader, given = PredictionReader(targets, named, ReadOptions(), note), _by_name(predictions)
    for name, values in given.items():
        if named is None or named.name not in getattr(values, "columns", ()):
            _check_index(name, y, values)
    models = [reader.model(str(name), values) for name, values in given.items()]
    holdout = _holdout(reader, models, columns, seed, use, (precision, recall, positive), train)
    return Evaluation(replace(holdout, files=_files([train, *given.values()]), notes=note.all))


def evaluate_file(
    source: Any,
    label: str | None,
    predictions: Any,
    *,
    out: str | Path = "labelsieve-evaluation",
    train: Any = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    images: str | Path | None = None,
    classes: Iterable[Hashable] = (),
    precision: float | None = None,
    recall: float | None = None,
    positive: Hashable = None,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_note: Note = lambda message: None,
) -> EvaluationSummary:
    """Write the folder of an evaluation: `labelsieve evaluate`.

    Parameters
    ----------
    source
        The test set: a file, a folder of images or a frame.
    label
        Its column of given labels.
    predictions
        For each model: a column of classes, the prefix of a column of probabilities for each class,
        or a file of either. `NAME=...` names the model, and so does a dict, which may hold frames
        and arrays too.
    out
        The folder. Answers that it has for the same rows are kept.
    id, ignore, images, labels, options
        As for `audit_file`. Files of predictions are matched by `id`.
    train, use, classes, precision, recall, positive, seed, on_note
        As for `evaluate`.

    Returns
    -------
    EvaluationSummary

    Examples
    --------
    >>> pl.DataFrame({"label": list("aabb"), "old": list("abbb")}).write_csv("test.csv")
    >>> evaluate_file("test.csv", "label", ["old"]).models["old"].accuracy_given
    0.75
    """
    note, is_file = Notes(on_note), isinstance(source, str | Path)
    read = TableSource.of(
        source if is_file else "-",
        label,
        **{"id": id, "ignore": ignore, "images": images, "labels": labels, "options": options},
    )
    check_outputs(stored.outputs_in(Path(out), train is not None), _files([source, train]))
    if is_file:
        table = read_labelled(read, note)
        features, given, ids = table.features, table.classes, table.ids
        cells = features
    else:
        cells = as_frame(source)
        roles = [column_named(name, cells.columns) for name in (label or "label", *as_names(id))]
        features = cells.drop(*roles, *(column_named(one, cells.columns) for one in read.ignore))
        given, ids = read_classes(cells[roles[0]], labels, note), cells[roles[1]] if id else None
    reader = PredictionReader(_targets(numbered(given), classes), ids, options, note)
    models, files = [], [source, train]
    as_stored = cache(lambda: cells if read.path == "-" else read_as_stored(read).cells)
    for name, wanted in _named(predictions, cells.columns):
        if isinstance(wanted, str) and not _is_file(wanted, cells.columns):
            own = _columns_for(wanted, reader, cells, as_stored)
            models.append(reader.of_columns(name, own))
            features = features.drop(one for one in features.columns if _is_part(one, own.columns))
        else:
            models.append(reader.model(name, wanted))
            files.append(wanted)
    columns = list(Table(features).typed()) if features.width else []
    holdout = _holdout(reader, models, columns, seed, use, (precision, recall, positive), train)
    holdout = replace(
        holdout,
        name=read.name if is_file else holdout.name,
        images=_home_of_images(holdout, table.images if is_file else images, note),
        files=_files(files),
        notes=note.all,
    )
    return Evaluation(holdout).save(out)


def _targets(y: Any, more: Iterable[Hashable]) -> Targets:
    more = [more] if isinstance(more, str) else list(more)
    own = Targets.of(y, None, 1 if more else 2)
    names = own.classes.tolist()
    known = {loose_label(str(name)) for name in names}
    if not (new := [name for name in more if loose_label(str(name)) not in known]):
        return own
    if own.classes.dtype.kind in "iu":
        new = [int(text) if (text := str(name)).isdecimal() else name for name in new]
    classes = Targets.of([*names, *new], None).classes
    return Targets(classes, own.recoded(classes))


def _by_name(predictions: Any) -> Mapping[Any, Any]:
    if hasattr(predictions, "columns"):
        return {name: predictions[name] for name in predictions.columns}
    return predictions if isinstance(predictions, Mapping) else {"model": predictions}


def _check_index(name: str, y: Any, values: Any) -> None:
    try:
        pairs_rows(lambda y, proba: None)(y, values)
    except InputError as error:
        raise InputError(str(error).replace("proba", f"predictions[{name!r}]")) from error


def _named(predictions: Any, columns: Sequence[str]) -> list[tuple[str, Any]]:
    if isinstance(predictions, Mapping):
        return [(str(name), wanted) for name, wanted in predictions.items()]
    named = []
    for text in as_names(predictions):
        if find_column(text, columns) or not ("=" in text or _is_file(text, columns)):
            named.append((text, text))
        elif Path(text).is_file() or "=" not in text:
            named.append((Path(text).stem, text))
        else:
            name, _, wanted = text.partition("=")
            named.append((name, wanted))
    return named


def _is_file(text: str, columns: Sequence[str]) -> bool:
    seems_so = Path(text).is_file() or Path(text).suffix[1:].isalpha()
    return seems_so and not find_column(text, columns)


def _columns_for(
    wanted: str,
    reader: PredictionReader,
    typed: pl.DataFrame,
    as_stored: Callable[[], pl.DataFrame],
) -> pl.DataFrame:
    """The file is read again only if typing may have changed a class, such as 007 or NA."""
    with suppress(InputError):
        own = typed[reader.columns_for(wanted, typed.columns)]
        are_numbers = own.width > 1 or reader.targets.classes.dtype.kind in "iu"
        kinds = (pl.String, pl.Int64, pl.Float64) if are_numbers else (pl.String,)
        if all(cells.dtype in kinds and not cells.has_nulls() for cells in own):
            return own
    return as_stored()[reader.columns_for(wanted, as_stored().columns)]


def _is_part(feature: str, columns: Sequence[str]) -> bool:
    """A column of lists is read as features named `column.0` and so on."""
    return bool(find_column(feature, columns)) or feature.rpartition(".")[0] in columns


def _home_of_images(holdout: Holdout, home: str | Path | None, note: Note) -> str | None:
    if home is None or (paths := holdout.image_paths) is None:
        return None
    try:
        list(image_bytes(Path(home), paths.drop_nulls()[:1]))
    except InputError as error:
        note(f"Reviewers will see paths in place of pictures. {error}")
        return None
    return str(home)


def _files(inputs: Iterable[Any]) -> list[str]:
    return [str(one) for one in inputs if isinstance(one, str | Path) and one != "-"]


def _holdout(
    reader: PredictionReader,
    models: list[Model],
    columns: list[Typed],
    seed: int,
    use: Sequence[str],
    wanted: tuple[float | None, float | None, Hashable],
    train: Any,
) -> Holdout:
    names, classes = [model.name for model in models], reader.targets.classes
    if not models:
        raise InputError("There are no predictions. Pass those of at least one model.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two models are named {repeated[0]!r}. Name each, as in NAME=FILE.")
    evidence = Evidence(len(classes), reader.targets.given, models)
    shown = columns_to_show(columns, evidence, list(map(str, classes.tolist())), use, reader.note)
    return Holdout(
        name="the test set",
        classes=classes,
        evidence=evidence,
        design=Design.of(evidence, seed),
        names=pl.DataFrame(reader.ids),
        cells=pl.DataFrame([pl.Series(str(i), one.cells) for i, one in enumerate(shown)]),
        headers=[(str(column.name), column.kind) for column in shown],
        goals=goals_of(evidence, classes, *wanted),
        leaks=None if train is None else _leaks(columns, train, reader),
        images=None,
        files=[],
        notes=[],
    )


def _leaks(columns: list[Typed], train: Any, reader: PredictionReader) -> pl.DataFrame:
    from labelsieve.detect.leaks import leaks_between  # slow to import

    if not columns:
        raise InputError("Leaks are found by the features, and the test set has none.")
    if isinstance(train, str | Path):
        options = replace(reader.options, sheet=None)
        train = read_table(train, [], [], options, reader.note).features
    spelt = {str(column.name): column.name for column in columns}
    theirs = [
        column._replace(name=spelt[name])
        for column in Table(train).typed()
        if (name := find_column(str(column.name), spelt))
    ]
    found = leaks_between(columns, theirs)
    return pl.DataFrame({"row": found.row, "train_row": found.train_row, "exact": found.exact})
