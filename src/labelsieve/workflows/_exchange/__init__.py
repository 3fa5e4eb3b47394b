"""Files that take rows to other reviewers, and bring their answers back."""

from collections.abc import Callable, Sequence
from pathlib import Path

from labelsieve.auditing import Suspect, answer_code
from labelsieve.errors import InputError
from labelsieve.workflows._exchange import _label_studio as label_studio
from labelsieve.workflows._exchange import _sheets as sheets


def files_of(path: Path) -> list[Path]:
    """What an export to `path` writes."""
    if path.suffix.lower() not in (".xlsx", ".csv", ".json"):
        raise InputError("An export ends in .xlsx or .csv, or in .json for Label Studio.")
    return [path, label_studio.config_beside(path)] if _is_json(path) else [path]


def write_questions(
    path: Path, codes: Sequence[str], suspects: Sequence[Suspect], classes: Sequence[str]
) -> None:
    write = label_studio.write_tasks if _is_json(path) else sheets.write_sheet
    write(path, codes, suspects, classes)


def read_replies(
    path: Path, encoding: str, classes: Sequence[str], ticket_named: Callable[[str], int]
) -> dict[int, int | None]:
    """Each ticket's answer, or None where it was left blank."""
    replies: dict[int, int | None] = {}
    rows = label_studio.read_tasks(path) if _is_json(path) else sheets.read_sheet(path, encoding)
    for where, code, text in rows:
        try:
            ticket = ticket_named(code)
            answer = answer_code(text, classes) if text.strip() else replies.get(ticket)
            if replies.get(ticket) not in (None, answer):
                raise InputError("The same row has another answer further up.")
        except InputError as error:
            raise InputError(f"{where}: {error} Nothing was merged.") from error
        replies[ticket] = answer
    return replies


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
