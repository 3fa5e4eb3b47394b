"""One class, however a file spells it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._cells import MISSING

Matching = Literal["auto", "exact", "loose"]

MAX_CLASSES = 1000  # a transition matrix grows with the square of this

_NO_LABEL = set(MISSING) - {"-"}  # "+" and "-" are common classes
MINUS_ONE = "-1"
_NOTES = 5  # more remarks on the labels would bury the others
# Higher lets more measurements pass as classes, and lower refuses more codes.
_FEW_CLASSES, _MANY_FRACTIONS = 30, 100


def loose_label(spelling: str) -> str:
    """The label without its letter case, stray spaces, full stop, or a number's padding."""
    text = " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())
    if re.fullmatch(r"[-+]?\d{1,15}(\.0*)?", text):
        return str(int(Decimal(text)))
    return text if text in _NO_LABEL else re.sub(r"(?<=\w)\.$", "", text)


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"The labels have more than {MAX_CLASSES:,} different values, which is the limit. "
            "If they are measurements or ids, choose another column, or group them."
        )


def refuse_measurements(distinct: pl.Series, rows: int, may_be_codes: bool) -> None:
    """Stop at once where the label is no class: its values hardly repeat, or are many fractions."""
    if len(distinct) <= _FEW_CLASSES:
        return
    numbers = distinct.str.strip_chars(" $€£%").str.replace(",", ".").cast(float, strict=False)
    fractions, found = (numbers % 1 > 0).sum(), f"Column {distinct.name!r} has {len(distinct):,}"
    if len(distinct) > rows / 2 and (fractions > _FEW_CLASSES or len(distinct) > 10 * _FEW_CLASSES):
        raise InputError(
            f"{found} values in {rows:,} rows, so it holds continuous measurements or ids. Choose "
            "a column of classes."
        )
    if fractions > _MANY_FRACTIONS and not may_be_codes:
        raise InputError(
            f"{found} numbers with decimals, so it holds continuous measurements. Choose a column "
            "of classes. If they are codes, pass --labels exact (in Python, pass them as text)."
        )


def minus_one_beside(others: Collection[str]) -> Literal["class", "doubtful", "no label"]:
    """What -1 is among those classes. Many tools give it to a row with no label."""
    if set(others) <= {"1"} or any(re.fullmatch(r"-\d+(\.\d+)?", name) for name in others):
        return "class"
    are_numbered = all(name.isdecimal() for name in others) and not set(others) <= {"0", "1"}
    return "no label" if are_numbered else "doubtful"


def _lists_several(name: str, known: Collection[str]) -> bool:
    if re.fullmatch(r"\d+,\d+|\[[-+\d., ]+[\])]", name):  # a decimal comma, or an interval
        return False
    parts = {loose_label(part.strip(" '\"")) for part in re.split("[,;|#]", name.strip("[]"))}
    are_known = [part in known for part in parts]
    # doccano joins labels with #, which stands between two words in hardly any class's name.
    is_joined = bool(re.search(r"\w#[^\W\d]", name)) and any(are_known)
    return len(parts) > 1 and (name.startswith("[") or all(are_known) or is_joined)


@dataclass
class Spellings:
    """What a `LabelReader` has met."""

    classes: dict[str, str] = field(default_factory=dict)  # by loose spelling; "" for no label
    stored: dict[Hashable, int | bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def as_stored(self, classes: Iterable[Hashable]) -> pl.Series:
        """Each as the whole number or truth value that the file stored, if any; then a null."""
        return pl.Series([*(self.stored.get(name, name) for name in classes), None], strict=False)


class LabelReader:
    """Maps each label of a stream to the first spelling of its class, or to null for no label.

    -1 is judged only with `known` spellings, which keep the verdict for the rest of the stream.
    """

    def __init__(
        self, matching: Matching, note: Callable[[str], None], known: Spellings | None = None
    ) -> None:
        self._judges_minus_one = known is not None and matching != "exact"
        self._matching, self._note, known = matching, note, known or Spellings()
        self._classes, self._stored, self._notes = known.classes, known.stored, known.notes

    def read(self, labels: pl.Series) -> pl.Series:
        """The classes, as text."""
        if labels.dtype.is_nested():
            raise InputError(
                f"Column {labels.name!r} holds lists, which allow several labels a row. It needs "
                "one plain value a row."
            )
        if labels.dtype in (pl.Binary, pl.Duration):
            raise InputError(
                f"Column {labels.name!r} is {labels.dtype}. Labels are text or numbers."
            )
        text = (labels.fill_nan(None) if labels.dtype.is_float() else labels).cast(pl.String)
        distinct = text.unique(maintain_order=True).drop_nulls()
        refuse_measurements(distinct, text.count(), self._matching != "auto")
        spellings = distinct.to_list()
        self._find_non_classes(labels.name, spellings)
        classes = {spelling: self._class_of(spelling) for spelling in spellings}
        check_class_count(len(set(classes.values()) - {None}))
        self._refuse_doubtful_na(labels.name, spellings)
        if labels.dtype.is_integer() or labels.dtype == pl.Boolean:
            values = labels.unique(maintain_order=True).drop_nulls()
            pairs = zip(classes.values(), values, strict=True)
            self._stored.update((name, value) for name, value in pairs if name is not None)
        changed = {spelling: name for spelling, name in classes.items() if name != spelling}
        return text.replace(changed) if changed else text

    def _find_non_classes(self, column: str, spellings: list[str]) -> None:
        """Among the spellings that are new. A stream that has begun does not stop for one."""
        typed = {loose_label(spelling): spelling.strip() for spelling in reversed(spellings)}
        new = [key for key in typed if key not in self._classes and key not in _NO_LABEL]
        if not new:
            return
        known = {*new, *(key for key, name in self._classes.items() if name)}
        lists = [key for key in new if self._matching == "auto" and _lists_several(key, known)]
        if lists and not self._classes:
            raise InputError(
                f"Column {column!r} holds several labels a row, such as {typed[lists[-1]]!r}. It "
                "needs one. If that is the name of one class, pass --labels exact."
            )
        self._classes.update(dict.fromkeys(lists, ""))
        if self._judges_minus_one and MINUS_ONE in known:
            others = known - {MINUS_ONE}
            meaning = minus_one_beside(others)
            is_kept = meaning == "class" or (meaning, self._matching) == ("doubtful", "auto")
            if MINUS_ONE in new and not is_kept:
                self._classes[MINUS_ONE] = ""
            elif meaning != "class" and self._classes:  # too late for the features to be asked
                self._note("The label '-1' is read as a class. For no label, leave it blank.")

    def _class_of(self, spelling: str) -> str | None:
        if self._matching == "exact":
            return spelling if spelling.strip() else None
        key = loose_label(spelling)
        if key in _NO_LABEL or self._classes.get(key) == "":
            if key:
                self._note_once(f"The label {spelling!r} is read as no label.")
            return None
        name = self._classes.setdefault(key, spelling.strip())
        if name != spelling.strip():
            self._note_once(f"The label {spelling!r} is read as {name!r}.")
        return name

    def _refuse_doubtful_na(self, column: str, spellings: list[str]) -> None:
        codes = list(filter(None, self._classes.values()))
        if (
            self._matching == "auto"
            and "NA" in spellings
            and codes
            and all(re.fullmatch("[A-Z]{2,5}", name) for name in codes)
        ):
            raise InputError(
                f"Among the codes in column {column!r}, 'NA' could be a class or a missing label. "
                "Pass --labels exact for a class, or --labels loose for no label."
            )

    def _note_once(self, message: str) -> None:
        if message not in self._notes and len(self._notes) < _NOTES:
            hint = "" if self._notes else " With --labels exact, every spelling is a class."
            self._notes.append(message)
            self._note(message + hint)
