"""Learn from a file or a pipe, block by block."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.data import (
    LabelReader,
    Matching,
    ReadOptions,
    factorized,
    loose_label,
    read_blocks,
    refuse_overwriting,
    table_writer,
)
from labelsieve.errors import InputError
from labelsieve.online import Learner, RunResult
from labelsieve.workflows._inputs import Notes, ignored_columns, source_name
from labelsieve.workflows._methods import learner_named
from labelsieve.workflows._spellings import refuse_distinct_spellings
from labelsieve.workflows.stream_summary import StreamSummary, Tracker


def learn(
    source: str | Path,
    label: str,
    *,
    method: str | Learner = "voting",
    truth: str | None = None,
    ignore: Sequence[str] = (),
    trusted: str | Path | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_rows: Callable[[pl.DataFrame, float | None], None] = lambda rows, share_read: None,
    on_note: Callable[[str], None] = lambda message: None,
) -> StreamSummary:
    """Predict each row of a table, then learn from it: the Python form of `labelsieve learn`.

    Parameters
    ----------
    source
        A file, or `-` for standard input.
    label
        The column of labels, some of which may be wrong or blank.
    method
        A name, as for `--method`, or a learner, which is trained in place on labels as text.
    truth
        A column of true classes. It is used for scoring only.
    ignore
        Columns that are not features.
    trusted
        A table of rows whose labels are known to be right, to learn first.
    out
        A file for `row, predicted, confidence, p_wrong`. It is replaced when the run has ended.
    labels
        `"loose"` takes `Billing` and `billing ` for one class, and `"exact"` for two. `"auto"` is
        loose, but stops if the features of the first block tell two spellings apart.
    on_rows
        Called with each block of results, and the share of the input read if that is known.
    on_note
        Called with each remark on how the input was understood.
    """
    ignore = ignored_columns(ignore, label)
    out = None if out is None else Path(out)
    refuse_overwriting([out], [source, trusted])
    model = learner_named(method, seed) if isinstance(method, str) else method
    note = Notes(on_note)
    roles, reader = [label] if truth is None else [label, truth], LabelReader(labels, note)
    if trusted is not None:
        for block in read_blocks(trusted, [label], (), options, note, [*roles[1:], *ignore]):
            model.partial_fit(block.features, reader.read(block.roles[label]), trusted=True)

    # The truth has a reader of its own, so that it cannot even affect how a class is spelt.
    truth_reader = LabelReader("exact" if labels == "exact" else "loose", lambda message: None)
    tracker = Tracker(model.noise_counts())
    with nullcontext(None) if out is None else table_writer(out) as write:
        for block in read_blocks(source, roles, ignore, options, note):
            given = reader.read(block.roles[label])
            if labels == "auto" and not tracker.rows:
                refuse_distinct_spellings(block.features, block.roles[label], given)
            true = None if truth is None else truth_reader.read(block.roles[truth])
            for rows in tracker.cuts(len(given)):
                result = model.run(block.features[rows], given[rows])
                frame = _result_frame(result, tracker.rows, reader)
                codes = _truth_codes(result, None if true is None else true[rows], labels)
                tracker.add(result, codes, model.noise_counts())
                if write:
                    write(frame)
                on_rows(frame, block.share_read)
        if not result.classes:
            raise InputError(f"Column {label!r} has no labels, so there was nothing to learn.")
    if len(result.classes) == 1:
        note(f"Every label is {result.classes[0]!r}. With one class, no wrong label can be found.")
    method_name = method if isinstance(method, str) else type(method).__name__
    return tracker.summary(
        source_name(source), method_name, list(map(str, result.classes)), note.all
    )


def _result_frame(result: RunResult, first_row: int, reader: LabelReader) -> pl.DataFrame:
    classes: list[Any] = [*map(reader.as_stored, result.classes), None]
    places = result.predicted_codes % len(classes)
    return pl.DataFrame(
        {
            "row": np.arange(first_row, first_row + len(places)),
            "predicted": pl.Series(classes, strict=False).gather(places),
            "confidence": pl.Series(result.confidence, nan_to_null=True),
            "p_wrong": pl.Series(result.p_wrong, nan_to_null=True),
        }
    )


def _truth_codes(result: RunResult, true: pl.Series | None, labels: Matching) -> NDArray[np.int32]:
    """The true classes as `result` numbers them; one past the last for a class never given."""
    if true is None:
        return np.full(len(result.p_wrong), -1, np.int32)

    def key(name: Hashable) -> Hashable:
        return name if labels == "exact" else loose_label(str(name))

    codes = {key(name): code for code, name in enumerate(result.classes)}
    which, names = factorized(true)
    known = [-1 if name is None else codes.get(key(name), len(result.classes)) for name in names]
    return np.array(known, np.int32)[which]
