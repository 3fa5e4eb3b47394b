"""Predict a file with a saved model, block by block."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io import (
    Block,
    ReadOptions,
    Spellings,
    guarding,
    id_header,
    read_blocks,
    results_kind,
    table_writer,
)
from labelsieve.io.images import image_names
from labelsieve.io.source import checked_path, images_of
from labelsieve.online.checkpoints import read_checkpoint
from labelsieve.online.learning.job import PARTS
from labelsieve.online.schema import checkpoint_format

Answers = Callable[[pl.DataFrame], dict[str, Any]]

_PREDICTIONS = results_kind("a list of predictions", "row,([^,]*,)?predicted,confidence(,p_[^,]*)*")


def predict(
    model: str | Path,
    source: str | Path,
    *,
    out: str | Path | None = None,
    id: str | None = None,
    all_classes: bool = False,
    images: str | Path | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_rows: Callable[[pl.DataFrame, float | None], None] = lambda rows, share_read: None,
    on_note: Callable[[str], None] = lambda message: None,
    on_progress: Callable[[int, int], None] = lambda done, count: None,
) -> int:
    """Predict a file with a saved model: the Python form of `labelsieve predict`.

    Parameters
    ----------
    model : str or Path
        What `train` or a model's `save` wrote, or the folder of `learn --state`.
    source : str or Path
        A table, a folder or archive of images, or `"-"` for standard input.
    out : str or Path, optional
        The file to write, with the columns `row`, `predicted` and `confidence`.
    id : str, optional
        A column to copy into the results.
    all_classes : bool, default=False
        Whether to add the chance of each class.
    images : str or Path, optional
        The folder or archive that image paths start from.
    options : ReadOptions, optional
        How to read `source`.
    on_rows : callable, optional
        Called with each block of results, and the share of the input read if known.
    on_note : callable, optional
        Called with each remark on the input.
    on_progress : callable, optional
        Called with the numbers of texts or images embedded so far and in all.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> import labelsieve as ls
    >>> table = pl.DataFrame({"size": [1.5, 2.5, 8.5, 9.5] * 5})
    >>> ls.RobustClassifier().fit(table, list("aabb" * 5)).save("sizes.model")
    >>> table.write_csv("new.csv")
    >>> ls.predict("sizes.model", "new.csv", out="predicted.csv")
    20
    >>> "".join(pl.read_csv("predicted.csv")["predicted"][:4])
    'aabb'
    """
    out, model = None if out is None else Path(out), Path(checked_path(model))
    inputs = [checked_path(source), *(model.iterdir() if model.is_dir() else [model])]
    with guarding({out: _PREDICTIONS}, inputs):
        names = source != "-" and image_names(Path(source))
        if model.is_dir() or checkpoint_format().is_kind_of(model):
            needed, answers = _stream_model(model, all_classes)
        else:
            folder = Path(source) if names else images_of(source, images)
            needed, answers = _table_model(model, all_classes, folder, on_progress)
        if names:
            if len(needed) != 1:
                raise InputError(
                    f"The model needs the columns {needed}, and images alone are no table."
                )
            paths, id = pl.Series("path", names), "path"
            blocks: Iterator[Block] = iter(
                [Block(paths.to_frame(needed[0]), {id: paths}, len(names), 1, None)]
            )
        else:
            blocks = read_blocks(source, [id] if id else [], (), options, on_note, wanted=needed)
        rows = 0
        with nullcontext(None) if out is None else table_writer(out) as write:
            for block in blocks:
                given = block.features.to_dict()
                blank = pl.repeat(None, block.height, dtype=pl.Float64, eager=True)
                features = pl.DataFrame({name: given.get(name, blank) for name in needed})
                columns = answers(features if needed else block.features)
                frame = pl.DataFrame({"row": np.arange(rows, rows + block.height), **columns})
                if id:
                    frame.insert_column(1, block.roles[id].alias(id_header(id, frame.columns)))
                if write:
                    write(frame)
                on_rows(frame, block.share_read)
                rows += len(frame)
        return rows


def _stream_model(path: Path, all_classes: bool) -> tuple[list[str], Answers]:
    """The columns that it needs, or none if it takes all, and its answers."""
    learner, job = read_checkpoint(path, PARTS)
    if not learner.classes_in_order:
        raise InputError(f"The learner in {str(path)!r} has not seen a label yet.")
    names = learner.feature_names_ or []
    classes = (job.spellings if job else Spellings()).as_stored(learner.classes_.tolist())[:-1]

    def answers(features: pl.DataFrame) -> dict[str, Any]:
        # A learner of arrays knows its columns by number.
        is_numbered = not all(isinstance(name, str) for name in names)
        rows = (
            [dict(zip(names, row, strict=True)) for row in features.rows()]
            if is_numbered
            else features
        )
        return _chances(classes, learner.predict_proba(rows), all_classes)

    return list(map(str, names)), answers


def _table_model(
    path: Path, all_classes: bool, images: Path, on_progress: Callable[[int, int], None]
) -> tuple[list[str], Answers]:
    from labelsieve.features.preparing import Choices  # streams do without these
    from labelsieve.models.storage import file_columns, read_default_model

    if default := read_default_model(path):
        choices = Choices(images=images, progress=on_progress)
        return file_columns(default.preparer.needed), lambda rows: _chances(
            _series(default.classes), default.proba(rows, choices), all_classes
        )
    from labelsieve.models.robust import RobustClassifier  # imports scikit-learn

    model = RobustClassifier.load(path)
    model.find_images_in(images)

    def answers(rows: pl.DataFrame) -> dict[str, Any]:
        if hasattr(model, "predict_proba"):
            return _chances(_series(model.classes_), model.predict_proba(rows), all_classes)
        if all_classes:
            raise InputError("This model gives no chances. Leave out --all-classes.")
        return {"predicted": pl.Series(model.predict(rows).tolist()), "confidence": None}

    return model.columns_needed(), answers


def _series(classes: NDArray[Any]) -> pl.Series:
    return pl.Series(classes.tolist(), strict=False)


def _chances(classes: pl.Series, proba: NDArray[Any], all_classes: bool) -> dict[str, Any]:
    proba = proba.astype(np.float32)
    columns = {"predicted": classes.gather(proba.argmax(axis=1)), "confidence": proba.max(axis=1)}
    if all_classes:
        columns |= {f"p_{name}": chances for name, chances in zip(classes, proba.T, strict=True)}
    return columns
