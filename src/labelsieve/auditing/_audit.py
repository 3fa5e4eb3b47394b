"""`audit`, and the result that it gives."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from labelsieve.auditing._findings import Findings, by_committee, by_own_model
from labelsieve.auditing._summarising import Ids, Pictures, summarise
from labelsieve.auditing._summary import AuditSummary
from labelsieve.data import NO_LABEL, Targets, Typed
from labelsieve.data.images import image_bytes, thumbnail
from labelsieve.data.tabular import Choices, holds_images, typed_columns
from labelsieve.errors import InputError
from labelsieve.models import KINDS


class Audit:
    """What `audit` found. The arrays are in the order of the rows.

    Attributes
    ----------
    p_wrong
        The chance that the label is wrong, as far as the data can show. NaN if not assessed.
    flagged
        Whether the label is likelier wrong than right.
    suggested
        The likeliest other class for a flagged row, the likeliest class for a row with no label,
        and else the label itself.
    kind
        `"safe"`, `"borderline"`, `"noisy"`, `"contradictory"` or `"not assessed"`.
    classes, proba
        The sorted classes, and each row's chance of being of each, by its features alone.
    left_out
        The columns that were not used as evidence, each with what it seems to be.
    notes
        Remarks on columns and rows that were set aside.
    """

    def __init__(self, findings: Findings, like: Any, pictures: Pictures) -> None:
        verdicts = findings.verdicts
        self._findings, self._pictures = findings, pictures
        self._index = like.index if hasattr(like, "iloc") else None
        self.classes, self.proba, self.notes = findings.classes, verdicts.proba, findings.notes
        self.p_wrong, self.flagged = verdicts.p_wrong, verdicts.flagged
        self.left_out = findings.left_out
        self.suggested: NDArray[Any] = findings.classes[verdicts.suggested]
        self.kind: NDArray[Any] = np.array(KINDS, object)[verdicts.kind]

    def __repr__(self) -> str:
        return f"<Audit of {len(self.flagged):,} rows: {self.flagged.sum():,} flagged>"

    def ranking(self) -> NDArray[np.intp]:
        """The positions of all rows, the likeliest wrong first."""
        return self._findings.ranking()

    def table(self) -> Any:
        """`row, given, suggested, p_wrong, flagged, kind`, in the order of the rows.

        A pandas frame with the index of `X` if that was pandas, and else a Polars frame.
        """
        verdicts = self._findings.verdicts
        columns = {
            "row": np.arange(len(self.flagged)),
            "given": self._labels(verdicts.given),
            "suggested": self._labels(verdicts.suggested),
            "p_wrong": self.p_wrong,
            "flagged": self.flagged,
            "kind": self.kind
            if self._index is not None
            else pl.Series(KINDS).gather(verdicts.kind),
        }
        return self._frame(columns, self._index)

    def evidence(self, rows: ArrayLike | None = None) -> Any:
        """The five nearest rows of `rows`, or of all flagged rows: `row, near_row, near_label`."""
        findings = self._findings
        if findings.evidence is None:
            raise InputError("An audit of your own probabilities has no nearest rows.")
        if rows is None:
            ranking = self.ranking()
            rows = ranking[self.flagged[ranking]]
        positions = np.arange(len(self.flagged))[np.atleast_1d(rows)]
        nearest = findings.evidence.nearest(positions)
        columns = {
            "row": np.broadcast_to(positions[:, None], nearest.shape)[nearest >= 0],
            "near_row": nearest[nearest >= 0],
            "near_label": self._labels(findings.verdicts.given[nearest[nearest >= 0]]),
        }
        return self._frame(columns, None)

    def summary(
        self,
        source: str = "your table",
        ids: Ids | None = None,
        pictures: Pictures | None = None,
    ) -> AuditSummary:
        """The findings for the whole table, which `write_report` turns into a page.

        `ids` names each row. `pictures` maps a list of rows to a `data:` URL for each.
        """
        ids = ids if ids is None or isinstance(ids, pl.Series) else list(ids)
        return summarise(self._findings, source, ids, pictures or self._pictures)

    def _labels(self, codes: NDArray[np.int32]) -> Any:
        is_blank = codes == NO_LABEL
        if self._index is not None:
            return (np.array([*self.classes, None], object) if is_blank.any() else self.classes)[
                codes
            ]
        names = pl.Series([*self.classes.tolist(), None], strict=False)
        return names.gather(np.where(is_blank, len(self.classes), codes))

    def _frame(self, columns: dict[str, Any], index: Any) -> Any:
        if self._index is None:
            return pl.DataFrame(columns, nan_to_null=True)
        import pandas  # present, since the user's own table is pandas

        return pandas.DataFrame(columns, index=index)


def audit(
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    seed: int = 0,
    *,
    proba: Any = None,
    use: Sequence[Hashable] = (),
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
) -> Audit:
    """Find the labels that are likely wrong.

    Parameters
    ----------
    X
        A pandas or Polars frame, an array, a sparse matrix, a list of dicts or a list of texts.
    y
        A label for each row. None, NaN and blank text are no label.
    groups
        A group for each row, such as its customer. Rows of a group do not vouch for each other.
    proba
        Out-of-sample probabilities of your own model, to judge by instead of `X`: a frame with a
        column for each class, or an array with its columns in the order of the sorted classes.
    use
        Columns to use although they look like an id or a copy of the label.
    embed
        Pretrained models for the columns of free text or of image paths.
    images
        The folder or archive that those paths start from.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> found = audit(X, y)
    >>> found.flagged.nonzero()[0].tolist(), int(found.suggested[7])
    ([7], 0)
    """
    return audit_with(X, y, groups, seed, proba, Choices.of(use, embed, images))


def audit_with(X: Any, y: Any, groups: Any, seed: int, proba: Any, choices: Choices) -> Audit:
    if y is None or (X is None and proba is None):
        raise InputError("An audit needs the labels y, and either the features X or proba.")
    columns = None if X is None else typed_columns(X)
    targets = Targets.of(y, None if columns is None else len(columns[0].cells))
    if columns is not None and proba is None:
        findings = by_committee(columns, targets, groups, choices, seed)
    else:
        findings = by_own_model(columns, targets, proba)
    like = X if X is not None else proba if hasattr(proba, "columns") else y
    paths = next(filter(holds_images, columns or ()), None) if choices.embed else None
    return Audit(findings, like, _Thumbnails(paths, choices.images))


class _Thumbnails:
    def __init__(self, paths: Typed | None, source: Path) -> None:
        self._paths, self._source = paths, source

    def __call__(self, rows: Sequence[int]) -> Mapping[int, str]:
        if self._paths is None:
            return {}
        names = {row: name for row in rows if (name := self._paths.cells[row]) and name.strip()}
        files = image_bytes(self._source, names.values())
        drawn = {name: thumbnail(name, content) for name, content in files}
        return {row: drawn[name] for row, name in names.items()}
