"""Write a copy of a table with noise in it, and the truth beside it."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from labelsieve.errors import InputError
from labelsieve.features.labelled import Labelled, numbered, read_as_stored, read_labelled
from labelsieve.io import (
    Matching,
    OutputKind,
    ReadOptions,
    Targets,
    beside,
    edited,
    format_suffix,
    guarding,
    id_header,
    results_kind,
    table_writer,
)
from labelsieve.io.rewriting import LabelledFile, donors_of
from labelsieve.io.source import TableSource
from labelsieve.noise.planting import Corrupted, Noise, corrupt, specs_of

_TRUTH_COLUMNS = ("row", "source_row", "true_label", "label", "changed", "changed_cells")
_NOISY = OutputKind.by_receipt("a noisy table")
_TRUTH = results_kind("a list of planted noise", "row,([^,]*,)?" + ",".join(_TRUTH_COLUMNS[1:]))


@dataclass(frozen=True)
class CorruptionSummary:
    rows: int
    changed_labels: int
    changed_cells: int
    copies: int
    truth: str  # the file that says what was changed

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def corrupt_file(
    source: str | Path,
    label: str | None,
    noise: Noise,
    *,
    out: str | Path,
    id: str | None = None,
    ignore: Sequence[str] = (),
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_note: Callable[[str], None] = lambda message: None,
) -> CorruptionSummary:
    """Write a copy of a table with noise in it: the Python form of `labelsieve corrupt`.

    Parameters
    ----------
    source : str or Path
        The table, or `-` for standard input.
    label : str or None
        The column of labels. None for a format that names its own.
    noise : str, Spec or a list of them
        The kinds and rates, as for `noise.corrupt`.
    out : str or Path
        The noisy table. What was changed is listed beside it, in a file that ends in `.truth.csv`.
    id : str, optional
        A column that names the rows. It stays as it is, and is repeated in that list.
    ignore : sequence of str, optional
        Other columns that stay as they are.
    seed : int, default=0
        Fixes the noise.
    labels : {"auto", "loose", "exact"}, default="auto"
        Whether spellings such as `Billing` and `billing ` are one class, as for `audit_file`.
    options : ReadOptions, optional
        How to read the file, where that should not be detected.
    on_note : callable, optional
        Called with each remark on the input.

    Returns
    -------
    CorruptionSummary

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> pl.DataFrame(X).with_columns(label=y).write_csv("iris.csv")
    >>> summary = corrupt_file("iris.csv", "label", "even:0.2", out="noisy.csv")
    >>> summary.truth, 15 < summary.changed_labels < 45
    ('noisy.truth.csv', True)
    """
    out, specs = Path(out), specs_of(noise)
    truth = beside(out, ".truth.csv")
    own = TableSource.of(source, label, id=id, ignore=ignore, labels=labels, options=options)
    inputs = [own.path, *(s.matrix for s in specs if isinstance(s.matrix, str))]
    with guarding({out: _NOISY, truth: _TRUTH}, inputs), tempfile.TemporaryDirectory() as folder:
        if own.path == "-":  # it is read twice
            own = replace(own, path=str(Path(folder, "input")))
            with Path(own.path).open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        table, file = read_labelled(own, on_note), read_as_stored(own)
        table = replace(table, classes=numbered(table.classes))
        assert file.label is not None
        noisy = corrupt(
            table.features if table.features.width else None, table.classes, specs, seed
        )
        targets, spellings = Targets.of(table.classes, None), file.cells[file.label]
        code_of = {name: code for code, name in enumerate(targets.classes.tolist())}
        codes = [code_of[name] for name in noisy.y[noisy.changed].tolist()]
        donors = donors_of(spellings, targets.given, list(map(str, code_of)), set(codes))
        # A row takes its new label from a row that has it, as the file spells it.
        origins = noisy.rows.copy()
        origins[noisy.changed] = [donors[code] for code in codes]
        if noisy.cells or len(origins) > len(spellings):
            cells = _with_noisy_cells(file.cells[noisy.rows], table, noisy)
            is_own_format = format_suffix(out) == format_suffix(Path(own.path))
            file = LabelledFile(cells.with_columns(spellings.gather(origins)), file.label)
            file.write(out, {}, as_typed=is_own_format)
        else:
            rows = np.flatnonzero(noisy.changed)
            file.write(out, dict(zip(rows.tolist(), origins[rows].tolist(), strict=True)))
        _NOISY.write_receipt(out)
        with table_writer(truth) as write:
            write(_truth(replace(table, classes=table.classes.cast(pl.String)), noisy, origins))
    changed_cells = sum(len(rows) for rows, _ in noisy.cells.values())
    copies = len(origins) - len(spellings)
    return CorruptionSummary(
        len(origins), int(noisy.changed.sum()), changed_cells, copies, str(truth)
    )


def _with_noisy_cells(cells: pl.DataFrame, table: Labelled, noisy: Corrupted) -> pl.DataFrame:
    """Other cells stay as typed, unless plain numbers among them would be read in another way."""
    for name in map(str, noisy.cells):
        if name not in cells.columns:
            raise InputError(
                f"Column {name!r} is part of a list. Leave the list out with --ignore."
            )
        typed = table.features[name].gather(noisy.rows)
        if cells[name].dtype == pl.String and typed.dtype.is_numeric():
            is_plain = cells[name].cast(pl.Float64, strict=False).eq_missing(typed).all()
            cells = cells if is_plain else cells.with_columns(typed)
    return edited(cells.with_columns(pl.col(pl.String).replace("", None)), noisy.cells)


def _truth(table: Labelled, noisy: Corrupted, origins: Any) -> pl.DataFrame:
    changed = np.full(len(origins), "", object)
    for name, (rows, _) in noisy.cells.items():
        changed[rows] += f"; {name}"
    columns = (
        np.arange(len(origins)),
        noisy.rows,
        table.classes.gather(noisy.rows),
        table.classes.gather(origins),
        noisy.changed,
        pl.Series(changed, dtype=pl.String).str.slice(2).replace("", None),
    )
    truth = pl.DataFrame(dict(zip(_TRUTH_COLUMNS, columns, strict=True)))
    if table.ids is not None:
        ids = table.ids.gather(noisy.rows)
        truth.insert_column(1, ids.alias(id_header(ids.name, _TRUTH_COLUMNS)))
    return truth
