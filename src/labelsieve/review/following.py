"""Carries an audit's rows, and their answers, over to the table as it is now."""

import shlex
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.answers import class_finder
from labelsieve.detect.findings import Findings
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.labelled import Labelled, read_labelled
from labelsieve.io import NO_LABEL, factorized, guarding, loose_label, loose_name
from labelsieve.io.images import Thumbnails
from labelsieve.io.source import TableSource
from labelsieve.review import folder as stored
from labelsieve.review.answer_store import ANSWERS, AnswerStore
from labelsieve.review.folder import Manifest, Stored
from labelsieve.review.judging import ReadTable, judged_file
from labelsieve.review.migration import place_old_tickets
from labelsieve.review.row_keys import Layout, RowKeys
from labelsieve.review.row_matching import NOWHERE, Rows, changed_columns, is_same_table, matched
from labelsieve.review.suspects import Cells

_NAMED = 3  # columns; with more, it is another table and not a changed one
# The digest of a file of votes or probabilities, and the column of `RowKeys.names` that it goes by.
_BY_ID, _BY_ROW = "side file by id", "side file by row"
_SIDE_FILES = {_BY_ID: "id", _BY_ROW: "row"}


class Located(NamedTuple):
    read: ReadTable
    keys: RowKeys  # of the table as it is now, in the audit's layout
    rows: Rows  # where each of the audit's rows is in it, or NOWHERE
    ids: pl.Series | None  # of the audit's rows

    def labels_among(self, classes: Sequence[str]) -> NDArray[np.int32]:
        """Of the table's rows, as places in `classes`. A new class comes after them all."""
        which, names = factorized(self.keys.names["label"])
        code = class_finder(classes)
        known = [NO_LABEL if name is None else code(name, len(classes)) for name in names]
        return np.array(known, np.int32)[which]

    def has_same_cells(self, audited: RowKeys) -> NDArray[np.bool_]:
        """For each of the audit's rows."""
        hashes = audited.restricted(self.keys.layout).hashes
        return (self.rows != NOWHERE) & (hashes == self.keys.hashes[self.rows]).all(axis=1)

    def cells(self) -> Cells:
        own, rows = self.read.cells(), self.rows
        pictures = own.pictures.of_rows(rows) if isinstance(own.pictures, Thumbnails) else None
        return Cells(own.columns, self.ids, pictures, rows)


def is_unchanged(manifest: Manifest) -> bool:
    digest = manifest.digests.get("file")
    return bool(digest) and digest == stored.source_digest(manifest.source.path)


def located(
    manifest: Manifest,
    keys: RowKeys,
    left_out: Mapping[Hashable, str],
    source: TableSource | None = None,
    table: Labelled | None = None,
) -> Located:
    """Finds the audit's rows in its own table or that of `source`, which is read unless given."""
    source = source or stored.table_source(manifest, None)
    read = ReadTable.of(source, table or read_labelled(source, Notes(), is_known=True), left_out)
    now = read.keys(keys.layout)
    if len(now) == len(keys) and is_unchanged(replace(manifest, source=source)):
        rows = np.arange(len(keys))
    elif not is_same_table(keys, now, rows := matched(keys, now)):
        raise InputError(
            f"The rows of {source.name!r} are not those that were audited{_changes(keys, now)}. "
            "Name the audited table with --data, or audit this one again. "
            "`audit --against` judges a new batch by a stored audit."
        )
    _refuse_other_labels(manifest.source, source, _share_kept(keys, now, rows))
    return Located(read, now, rows, None if manifest.id_column is None else keys.names["id"])


def audited_file(
    source: TableSource, seed: int, filter: str | None, note: Notes, progress: Progress
) -> tuple[Findings, ReadTable, Manifest]:
    digests = {"file": stored.source_digest(source.path)}
    findings, read, side = judged_file(source, seed, filter, note, progress)
    if side is not None:
        digests[_BY_ID if side.goes_by_id else _BY_ROW] = stored.source_digest(
            source.votes or source.proba
        )
    id_column = None if read.ids is None else read.ids.name
    return findings, read, Manifest(source, seed, filter, id_column, digests)


class _Succession(NamedTuple):
    """How the rows of a folder's last audit stand in a new one."""

    table: str = ""  # the last audit's digest, if it is known
    rows: Rows = np.zeros(0, np.intp)
    population: str | None = None  # its own, if the rows and labels are all the same
    share_kept: float = 0  # of its labels
    changes: str = ""  # what differs, if that is too much


@contextmanager
def into(
    folder: Path, manifest: Manifest, keys: RowKeys, hashed: Callable[[Layout], RowKeys]
) -> Iterator[Manifest]:
    """Places the answers in `folder` at the rows of a new audit, which the block writes there.

    Gives `manifest` with the digests of its rows.
    """
    digests = {"rows": keys.table_digest(), "population": keys.population(), **manifest.digests}
    earlier = stored.read_manifest(folder) if (folder / stored.MANIFEST).exists() else None
    if manifest.is_batch and earlier and not earlier.is_batch:
        raise InputError(
            f"{str(folder)!r} holds the audit of a whole table, which a batch does not replace. "
            "Give the batch a folder of its own, with --out."
        )
    last = _succession(folder, earlier.digests if earlier else {}, digests, keys, hashed)
    digests["population"] = last.population or digests["population"]
    manifest = replace(manifest, digests=digests)
    if not (folder / ANSWERS).exists():
        yield manifest
        return
    with closing(AnswerStore(folder, keys, digests["rows"], [])) as store:
        with store.database.writing():
            store.read()
            if earlier and store.is_in_use():
                _refuse_other_labels(earlier.source, manifest.source, last.share_kept)
            store.follow(last.table, last.rows)
            store.note_reverted_labels(last.table)
            store.seek_lost_rows(last.table, hashed)
            place_old_tickets(store, keys, digests["population"], manifest.source)
            if store.is_in_use() and not store.has_rows():
                advice = (
                    "Without --id, rows go by their cells, so --ignore a column that changes."
                    if last.table
                    else "Up to 0.3.0, rows without --id went by all cells, ignored ones too, "
                    "so such a folder must be opened once with the table as it was."
                )
                if earlier and not earlier.is_batch:
                    option = f"--against {shlex.quote(str(folder))}"
                    advice = f"To judge new rows by these answers, add {option}. {advice}"
                raise InputError(
                    f"The answers in {str(folder)!r} are for other rows than this table's"
                    f"{last.changes}. If it is another table, give it another folder. {advice}"
                )
        yield manifest
        with store.database.writing():  # a review may have asked more until now
            store.follow(last.table, last.rows)


def _succession(
    folder: Path,
    earlier: Mapping[str, str],
    digests: Mapping[str, str],
    keys: RowKeys,
    hashed: Callable[[Layout], RowKeys],
) -> _Succession:
    same = {name for name, digest in digests.items() if digest and digest == earlier.get(name)}
    if not earlier or not ((folder / ANSWERS).exists() or same & _SIDE_FILES.keys()):
        return _Succession()
    try:
        old = stored.read_keys(folder)
    except InputError:  # a new audit mends a damaged one
        return _Succession()
    if len(old) == len(keys) and same & {"file", "rows"}:
        rows = np.arange(len(keys))
    elif not is_same_table(old, now := hashed(old.layout), rows := matched(old, now)):
        return _Succession(earlier["rows"], np.full(len(old), NOWHERE), changes=_changes(old, now))
    here, there = old.names.filter(rows != NOWHERE), keys.names[rows[rows != NOWHERE]]
    if any(not here[by].equals(there[by]) for name, by in _SIDE_FILES.items() if name in same):
        raise _stale_side_file()
    kept = _share_kept(old, keys, rows)
    is_whole = len(here) == len(old) == len(keys) and kept == 1
    return _Succession(earlier["rows"], rows, earlier["population"] if is_whole else None, kept)


def upgrade(folder: Path, data: str | Path | None, note: Notes, progress: Progress) -> None:
    """Up to 0.3.0 a folder had only the audit's settings, and each command ran it again."""
    old = stored.read_manifest(folder)
    source = stored.table_source(old, data)
    note("The folder is from an older release, so its table is audited once more, and kept.")
    with guarding(stored.outputs_in(folder), source.files):
        findings, read, manifest = audited_file(source, old.seed, old.filter, Notes(), progress)
        if _BY_ROW in manifest.digests and _has_moved_rows(folder, findings):
            raise _stale_side_file()
        with (
            into(folder, manifest, keys := read.keys(), read.keys) as manifest,
            stored.writing(folder, manifest, Stored(findings, keys, None), is_upgrade=True),
        ):
            pass


def _has_moved_rows(folder: Path, findings: Findings) -> bool:
    """Since the old ranking. Rows that move exchange their labels, and edits by hand rarely do."""
    if not stored.FILES_FOR_PEOPLE[stored.RANKED].is_kind_of(folder / stored.RANKED):
        return False
    ranked = pl.read_csv(folder / stored.RANKED, infer_schema=False, glob=False)
    typed = ranked.sort(pl.col("row").cast(pl.Int64))["given"].fill_null("").str.strip_prefix("'")
    old = np.array(list(map(loose_label, typed)))
    new = np.array([*map(loose_label, findings.class_names), ""])[findings.verdicts.given]
    return len(old) != len(new) or (any(old != new) and sorted(old) == sorted(new))


def _stale_side_file() -> InputError:
    return InputError(
        "The table's rows have been moved or renumbered since its last audit, but the file of "
        "votes or probabilities is the same, so that now names other rows. Restore the table, or "
        "make the file again."
    )


def _share_kept(old: RowKeys, new: RowKeys, rows: Rows) -> float:
    """Of the matched rows' labels."""
    here, there = old.names.filter(rows != NOWHERE), new.names[rows[rows != NOWHERE]]
    return float(here["label"].eq_missing(there["label"]).sum() / max(len(here), 1))


def _refuse_other_labels(audited: TableSource, source: TableSource, share_kept: float) -> None:
    """A column under another name is the same one only if it has the same labels."""
    old, new = audited.label, source.label
    if old and new and loose_name(old) != loose_name(new) and share_kept < 1:
        raise InputError(
            f"The answers in that folder are about the column {old!r}, and not {new!r}. Give each "
            "column of labels a folder of its own."
        )


def _changes(old: RowKeys, new: RowKeys) -> str:
    names = changed_columns(old, new)
    return (
        f": the cells of {', '.join(map(repr, names))} differ" if 0 < len(names) <= _NAMED else ""
    )
