"""Write the user's table with its labels corrected."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.answers import DISPUTED, NONE_OF_THESE, UNANSWERED
from labelsieve.errors import InputError, checked_choice
from labelsieve.features.embedding import Progress
from labelsieve.features.labelled import read_as_stored
from labelsieve.io import (
    NO_LABEL,
    OutputKind,
    beside,
    guarding,
    id_header,
    results_kind,
    table_writer,
)
from labelsieve.io.images import image_names
from labelsieve.io.rewriting import DROP, LabelledFile, donors_of, write_edited_folder
from labelsieve.io.source import checked_path
from labelsieve.review import folder as stored
from labelsieve.review import following
from labelsieve.review.audit import Audit
from labelsieve.review.row_matching import NOWHERE

_CLEANED = OutputKind.by_receipt("a cleaned table")
_CHANGES = results_kind("a list of changes", "row,([^,]*,)?old,new,change")
_NO_TEST_SET = (
    "This copy is no fair test set: the errors left in it are those that a model agrees with, so "
    "they flatter models like it. To score models, run `labelsieve evaluate` on the original."
)
_ACTIONS = ("corrected", "blanked", "relabelled", "dropped")


@dataclass(frozen=True)
class CleaningSummary:
    corrected: int  # by reviewers
    blanked: int  # of none of the classes
    relabelled: int  # unreviewed suspects
    dropped: int
    suspects_kept: int
    disputed: int  # left as they were, since reviewers disagree
    changes: str  # the file that lists them

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def clean(
    folder: str | Path,
    out: str | Path,
    *,
    suspects: Literal["keep", "drop", "relabel"] = "keep",
    data: str | Path | None = None,
    on_note: Callable[[str], None] = lambda message: None,
    on_progress: Progress = lambda done, count: None,
) -> CleaningSummary:
    """Apply the answers in an audit's folder to a copy of its table: `labelsieve clean`.

    Parameters
    ----------
    folder
        The audit's.
    out
        The copy. For a folder or an archive of images, a name with no ending is a new folder.
    suspects
        What becomes of flagged rows that nobody has checked.
    data
        The audited table, if it has moved.
    on_note, on_progress
        As for `Audit.load`.

    Returns
    -------
    CleaningSummary
        The rows of each kind of change, and the file that lists them.

    Examples
    --------
    >>> import labelsieve as ls
    >>> import polars as pl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> pl.DataFrame(X).with_columns(species=y).write_csv("iris.csv")
    >>> _ = ls.audit_file("iris.csv", "species", out="iris-audit")
    >>> ls.clean("iris-audit", "clean.csv", suspects="relabel").relabelled
    1
    >>> pl.read_csv("clean.csv")["species"][7]
    0
    """
    folder, out = Path(checked_path(folder)), Path(out)
    checked_choice("suspects", suspects, ("keep", "drop", "relabel"))
    audit = Audit.load(folder, data=data, on_note=on_note, on_progress=on_progress)
    source, changes = stored.table_source(audit.manifest, None), beside(out, ".changes.csv")
    images = [] if out.suffix else image_names(Path(source.path))
    if images and out.exists():
        raise InputError(f"{str(out)!r} is already there. Name a new folder.")
    with guarding({out: _CLEANED, changes: _CHANGES}, stored.protected_files(folder, source)):
        file = read_as_stored(source)
        if file.label is None:
            hint = "Its classes are in consensus.csv." if source.votes else "Audit it with --label."
            raise InputError(f"The audit knows no column of labels in the table. {hint}")
        given, answers, suggested, ids = _rows_now(audit, file, on_note)
        is_suspect = (suggested != NO_LABEL) & (answers == UNANSWERED)
        new = np.select([answers >= 0, answers == NONE_OF_THESE], [answers, NO_LABEL], given)
        if suspects != "keep":
            new = np.where(is_suspect, DROP if suspects == "drop" else suggested, new)
        rows, spellings = np.flatnonzero(new != given), file.cells[file.label].cast(pl.String)
        codes = new[rows].tolist()
        donors = donors_of(spellings, given, audit.findings.class_names, set(codes))
        edits = {row: donors[code] for row, code in zip(rows.tolist(), codes, strict=True)}
        if images:
            write_edited_folder(Path(source.path), out, images, edits)
        else:
            file.write(out, edits)
            _CLEANED.write_receipt(out)
        actions = np.select([new == DROP, new == NO_LABEL, is_suspect], [3, 1, 2], 0)[rows]
        spelt = {code: spellings[donor] if code >= 0 else None for code, donor in donors.items()}
        listed = pl.DataFrame(
            {
                "row": rows,
                "old": spellings.gather(rows),
                "new": pl.Series([spelt[code] for code in codes], dtype=pl.String),
                "change": pl.Series(_ACTIONS).gather(actions),
            }
        )
        if ids is not None:
            listed.insert_column(1, ids.gather(rows).alias(id_header(ids.name, listed.columns)))
        with table_writer(changes) as write:
            write(listed)
    on_note(_NO_TEST_SET)
    return CleaningSummary(
        **{name: int(np.sum(actions == place)) for place, name in enumerate(_ACTIONS)},
        suspects_kept=int(is_suspect.sum()) if suspects == "keep" else 0,
        disputed=int(np.sum(answers == DISPUTED)),
        changes=str(changes),
    )


class _RowsNow(NamedTuple):
    """For each row of the table as it is now."""

    given: NDArray[np.int32]
    answers: NDArray[np.int32]
    suggested: NDArray[np.int32]  # NO_LABEL, unless it is flagged
    ids: pl.Series | None


def _rows_now(audit: Audit, file: LabelledFile, note: Callable[[str], None]) -> _RowsNow:
    verdicts = audit.verdicts
    suggested = np.where(verdicts.flagged, verdicts.suggested, NO_LABEL)
    if len(file.cells) == len(suggested) and following.is_unchanged(audit.manifest):
        return _RowsNow(verdicts.given, audit.queue.answers, suggested, audit.ids)
    now = following.located(audit.manifest, audit.keys, audit.left_out)
    if len(now.keys) != len(file.cells):
        raise InputError("The table changed while it was being read. Run the command again.")
    given = now.labels_among(audit.findings.class_names)
    # What was said of a label does not hold for one that has been changed since.
    kept = np.flatnonzero(now.rows != NOWHERE)
    kept = kept[given[now.rows[kept]] == verdicts.given[kept]]
    found = _RowsNow(
        given, np.full_like(given, UNANSWERED), np.full_like(given, NO_LABEL), now.read.ids
    )
    found.answers[now.rows[kept]] = audit.queue.answers[kept]
    unedited = kept[now.has_same_cells(audit.keys)[kept]]
    found.suggested[now.rows[unedited]] = suggested[unedited]
    if others := len(given) - len(kept):
        note(
            f"Rows that are new since the audit, or whose label has been changed, stay as they "
            f"are. There are {others:,}. Without --id, an edited row counts as a new one."
        )
    return found
