"""An evaluation's folder: the format of `evaluation.zip`, and the files for people beside it."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from labelsieve.errors import InputError
from labelsieve.evaluation.design import Design
from labelsieve.evaluation.evidence import Evidence, Model
from labelsieve.evaluation.holdout import Goal, Holdout
from labelsieve.evaluation.summary import EvaluationSummary
from labelsieve.io import (
    OutputKind,
    Part,
    StoredFormat,
    finish_replacing,
    id_header,
    json_kind,
    results_kind,
    table_writer,
    write_json,
)
from labelsieve.review.answer_store import ANSWERS, AnswerStore
from labelsieve.review.folder import MANIFEST, REPORT, SUMMARY

STORED, LEAKS = "evaluation.zip", "leaks.csv"

_FORMAT = StoredFormat(
    "evaluation",
    1,
    {
        "Holdout": Part(
            Holdout,
            "name classes evidence design names cells headers leaks goals images files notes",
        ),
        "Evidence": Part(Evidence, "class_count given models"),
        "Model": Part(Model, "name predicted proba"),
        "Design": Part(Design, "weights numbers"),
        "Goal": Part(Goal, "positive measure wanted"),
    },
)
FILES_FOR_PEOPLE: Mapping[str, OutputKind] = {
    SUMMARY: json_kind("an evaluation's summary", "models", "differences", "class_shares"),
    LEAKS: results_kind("a list of leaks", "row,([^,]*,)?train_row,exact"),
    REPORT: OutputKind.by_opening(
        "an evaluation's report",
        r"(?s)<!doctype html>.*<title>Evaluation of .* · labelsieve</title>",
    ),
}


def outputs_in(folder: Path, has_leaks: bool) -> dict[Path | None, OutputKind | None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file. Name a folder.")
    if (folder / MANIFEST).exists():
        raise InputError(f"{str(folder)!r} holds an audit. Give the evaluation another folder.")
    kinds = {STORED: _FORMAT.kind, **FILES_FOR_PEOPLE}
    return {folder / name: kind for name, kind in kinds.items() if has_leaks or name != LEAKS}


def protected_files(folder: Path, holdout: Holdout) -> list[str | Path | None]:
    return [*holdout.files, *(folder / name for name in (STORED, ANSWERS, *FILES_FOR_PEOPLE))]


def results_in(folder: Path) -> list[str]:
    """The files for people that are there, and are our own."""
    return [name for name, kind in FILES_FOR_PEOPLE.items() if kind.is_kind_of(folder / name)]


def stamp(folder: Path) -> tuple[int, int]:
    """Changes whenever the folder gets another evaluation."""
    found = (folder / STORED).stat()
    return found.st_ino, found.st_mtime_ns


def answer_store(folder: Path, holdout: Holdout) -> AnswerStore:
    return AnswerStore(folder, holdout.keys, holdout.keys.table_digest(), holdout.class_names)


def read(folder: Path) -> Holdout:
    finish_replacing(folder)
    if not (folder / STORED).is_file():
        raise InputError(
            f"{str(folder)!r} holds no evaluation. Run `labelsieve evaluate` with it as --out."
        )
    with _FORMAT.opened(folder / STORED) as (header, read_file):
        holdout: Holdout = _FORMAT.decoded(header["holdout"], read_file)
        holdout.check()
    files = [str((folder / path).resolve()) for path in holdout.files]
    return replace(holdout, files=files, images=holdout.images and str(folder / holdout.images))


def write(files: Path, folder: Path, holdout: Holdout) -> None:
    """Into `files`. Paths start from `folder`, so that it can move together with the data."""

    def from_folder(path: str) -> str:
        there, here = Path(path).resolve(), folder.resolve()
        return os.path.relpath(there, here) if there.drive == here.drive else str(there)

    images = holdout.images and from_folder(holdout.images)
    holdout = replace(holdout, files=list(map(from_folder, holdout.files)), images=images)
    arrays: dict[str, bytes] = {}
    header = {"holdout": _FORMAT.encoded(holdout, arrays)}
    _FORMAT.write(files / STORED, header, arrays, compress=False)


def followed_answers(folder: Path) -> str | None:
    """The digest of those that the files for people follow."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / SUMMARY).read_bytes())["answers_digest"]
    return None


def write_results(
    files: Path, names: Collection[str], holdout: Holdout, summary: EvaluationSummary
) -> None:
    if LEAKS in names and (leaks := holdout.leaks) is not None:
        if (ids := holdout.ids) is not None:
            named = ids.gather(leaks["row"]).alias(id_header(ids.name, leaks.columns))
            leaks = leaks.clone().insert_column(1, named)
        with table_writer(files / LEAKS) as write_rows:
            write_rows(leaks)
    if SUMMARY in names:
        write_json(files / SUMMARY, summary.as_dict())
    if REPORT in names:
        from labelsieve.evaluation.report import write_evaluation_page  # Jinja is slow to import

        write_evaluation_page(summary, files / REPORT)
