"""Rows to review in a spreadsheet. Each is known by a code, which no spreadsheet retypes."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
import xlsxwriter

from labelsieve.errors import InputError
from labelsieve.io import ReadOptions, find_column, inert, loose_name, replacing
from labelsieve.io.rewriting import LabelledFile
from labelsieve.review.suspects import Asked, Suspect

ANSWER, CODE = "answer", "review_code"
OTHER_ANSWERS = ("unsure", "none of these")

_OWN = ("row", "id", "given", "suggested", ANSWER, "p_wrong", CODE)
# A thumbnail's height; and characters, so that the answer stays in view.
_PICTURE_POINTS, _WIDEST = 125, 60


def write_sheet(
    path: Path, codes: Sequence[str], asked: Sequence[Asked], classes: Sequence[str]
) -> None:
    rows = [
        {"row": one.shown.row, "id": one.shown.id}
        | (_with_hints(one) if isinstance(one, Suspect) else {ANSWER: None})
        | {_header(name): text for name, text in one.shown.cells}
        for one in asked
    ]
    frame = pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.Series(CODE, codes))
    frame = frame if frame["id"].count() else frame.drop("id")
    with replacing(path) as temporary:
        if path.suffix.lower() == ".csv":
            # Excel reads a CSV file as UTF-8 only if it starts with this mark.
            frame.with_columns(map(inert, frame.select(pl.col(pl.String)))).write_csv(
                temporary, include_bom=True
            )
        else:
            _write_workbook(temporary, frame, [one.shown.picture for one in asked], classes)


def _with_hints(suspect: Suspect) -> dict[str, object]:
    hints = {"given": suspect.shown.label, "suggested": suspect.best_guess}
    return {**hints, ANSWER: None, "p_wrong": round(suspect.p_wrong, 3)}


def _header(name: str) -> str:
    """A feature's name must pass for none of ours, nor for a formula."""
    is_safe = loose_name(name) not in map(loose_name, _OWN) and name[:1].isalnum()
    return name if is_safe else f"cell {name}"


def _write_workbook(
    path: Path, frame: pl.DataFrame, pictures: Sequence[str | None], classes: Sequence[str]
) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet, choices = book.add_worksheet("Review"), book.add_worksheet("Choices")
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        to_fill = book.add_format({"num_format": "@", "bg_color": "#FFF6DD", "border": 1})
        number, bold = book.add_format({"valign": "top"}), book.add_format({"bold": True})
        for column, cells in enumerate(frame):
            longest = max(len(str(cell)) for cell in [cells.name, *cells])
            sheet.set_column(
                column, column, 18 if cells.name == ANSWER else min(longest + 2, _WIDEST)
            )
            sheet.write_string(0, column, cells.name, bold)
            for row, cell in enumerate(cells, 1):
                if isinstance(cell, str):
                    sheet.write_string(row, column, cell, text)
                else:
                    sheet.write(row, column, cell, to_fill if cells.name == ANSWER else number)
        for row, picture in enumerate(pictures, 1):
            if picture is not None:
                data = io.BytesIO(base64.b64decode(picture.partition(",")[2]))
                sheet.set_row(row, _PICTURE_POINTS)
                sheet.insert_image(row, frame.width, "picture.jpg", {"image_data": data})
        answers, column = [*classes, *OTHER_ANSWERS], frame.columns.index(ANSWER)
        for row, answer in enumerate(answers):
            choices.write_string(row, 0, answer)
        listed = {"validate": "list", "source": f"=Choices!$A$1:$A${len(answers)}"}
        sheet.data_validation(1, column, len(frame), column, listed)
        sheet.freeze_panes(1, 0)


def read_sheet(path: Path, encoding: str) -> Iterator[tuple[str, str, str]]:
    """Where each row stands, its code and its answer."""
    file = LabelledFile.read(path, None, CODE, ReadOptions(encoding))
    columns = [find_column(name, file.cells.columns) for name in (CODE, ANSWER)]
    if None in columns:
        raise InputError(f"The file needs the columns {CODE!r} and {ANSWER!r}, as exported.")
    codes, answers = (file.cells[str(name)].cast(pl.String).fill_null("") for name in columns)
    # An answer that was copied from a guarded cell has the guard's apostrophe.
    answers = answers.str.replace(r"^'([-+=@])", "$1")
    for line, code, answer in zip(file.lines or [], codes, answers, strict=True):
        if code.strip() or answer.strip():
            yield f"Line {line}", code, answer
