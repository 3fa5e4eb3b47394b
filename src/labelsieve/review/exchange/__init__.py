"""Files that take rows to other reviewers, and bring their answers back."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TypeVar

from labelsieve.detect.answers import answer_code
from labelsieve.errors import InputError
from labelsieve.io import OutputKind
from labelsieve.review.exchange import label_studio, sheets
from labelsieve.review.suspects import Asked

Question = TypeVar("Question", bound=Hashable)


def files_of(path: Path) -> dict[Path | None, OutputKind | None]:
    """What an export to `path` writes. Whether it may replace that file, only its answers show."""
    if path.suffix.lower() not in (".xlsx", ".csv", ".json"):
        raise InputError("An export ends in .xlsx or .csv, or in .json for Label Studio.")
    return {
        path: None,
        label_studio.config_beside(path) if _is_json(path) else None: label_studio.CONFIG,
    }


def write_questions(
    path: Path, codes: Sequence[str], asked: Sequence[Asked], classes: Sequence[str]
) -> None:
    write = label_studio.write_tasks if _is_json(path) else sheets.write_sheet
    write(path, codes, asked, classes)


def read_replies(
    path: Path, encoding: str, classes: Sequence[str], question_coded: Callable[[str], Question]
) -> dict[Question, list[int]]:
    """Each question's answers: none if it was left blank, and several if they disagree."""
    replies: dict[Question, list[int]] = {}
    rows = label_studio.read_tasks(path) if _is_json(path) else sheets.read_sheet(path, encoding)
    for where, code, text in rows:
        try:
            answers = replies.setdefault(question_coded(code), [])
            if text.strip() and (answer := answer_code(text, classes)) not in answers:
                answers.append(answer)
        except InputError as error:
            raise InputError(f"{where}: {error} Nothing was merged.") from error
    return replies


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
