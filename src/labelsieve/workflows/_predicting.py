"""Predict a file with a saved model, block by block."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from labelsieve.data import Block, ReadOptions, read_blocks, refuse_overwriting, table_writer
from labelsieve.data.images import image_names
from labelsieve.data.tabular import Progress
from labelsieve.errors import InputError
from labelsieve.models.robust import RobustClassifier
from labelsieve.workflows._inputs import id_header, images_of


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
    on_progress: Progress = lambda done, count: None,
) -> int:
    """Write `row, predicted, confidence` and count the rows: the Python form of the command.

    `on_rows` is called with each block of results, and the share of the input read if known.
    """
    out = None if out is None else Path(out)
    refuse_overwriting([out], [model, source])
    classifier = RobustClassifier.load(model)
    needed = classifier.columns_needed()
    if source != "-" and (names := image_names(Path(source))):
        if len(needed) != 1:
            raise InputError(
                f"The model needs the columns {needed}, and images alone are no table."
            )
        paths, id, classifier.images = pl.Series("path", names), "path", Path(source)
        blocks: Iterator[Block] = iter(
            [Block(paths.to_frame(needed[0]), {id: paths}, len(names), 1, None)]
        )
    else:
        classifier.images = images_of(source, images)
        blocks = read_blocks(source, [id] if id else [], (), options, on_note, wanted=needed)
    rows = 0
    with nullcontext(None) if out is None else table_writer(out) as write:
        for block in blocks:
            absent = [name for name in needed if name not in block.features]
            features = block.features.with_columns(
                pl.lit(None, pl.Float64).alias(name) for name in absent
            )
            frame = _results(classifier, features.select(needed), rows, all_classes, on_progress)
            if id:
                frame.insert_column(1, block.roles[id].alias(id_header(id, frame.columns)))
            if write:
                write(frame)
            on_rows(frame, block.share_read)
            rows += len(frame)
    return rows


def _results(
    classifier: RobustClassifier,
    features: pl.DataFrame,
    first_row: int,
    all_classes: bool,
    on_progress: Progress,
) -> pl.DataFrame:
    classes = pl.Series(classifier.classes_.tolist(), strict=False)
    columns: dict[str, Any] = {"row": np.arange(first_row, first_row + len(features))}
    if not hasattr(classifier, "predict_proba"):
        predicted = pl.Series(classifier.predict(features).tolist())
        return pl.DataFrame(columns | {"predicted": predicted, "confidence": None})
    proba = classifier.proba_with_progress(features, on_progress).astype(np.float32)
    columns |= {"predicted": classes.gather(proba.argmax(axis=1)), "confidence": proba.max(axis=1)}
    if all_classes:
        columns |= {f"p_{name}": chances for name, chances in zip(classes, proba.T, strict=True)}
    return pl.DataFrame(columns)
