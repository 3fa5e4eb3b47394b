"""Rows to review as Label Studio's tasks, with the labelling config that shows them."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from labelsieve.errors import InputError
from labelsieve.io import OutputKind, replacing
from labelsieve.review.exchange.sheets import CODE, OTHER_ANSWERS
from labelsieve.review.suspects import Asked, Suspect

_CHOICES, _SHOWN = "label", "row"
CONFIG = OutputKind.by_opening("a labelling config", r'(?s)<View>.*<Text name="row" value="\$text"')


def config_beside(path: Path) -> Path:
    return path.with_suffix(".config.xml")


def write_tasks(
    path: Path, codes: Sequence[str], asked: Sequence[Asked], classes: Sequence[str]
) -> None:
    has_pictures = any(one.shown.picture for one in asked)
    tasks = [_task(code, one, has_pictures) for code, one in zip(codes, asked, strict=True)]
    view = ElementTree.Element("View")
    if has_pictures:
        ElementTree.SubElement(view, "Image", name="picture", value="$image")
    ElementTree.SubElement(view, "Text", name=_SHOWN, value="$text")
    choices = ElementTree.SubElement(view, "Choices", name=_CHOICES, toName=_SHOWN, choice="single")
    for name in dict.fromkeys([*classes, *OTHER_ANSWERS]):
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    config = ElementTree.tostring(view, encoding="unicode")
    for file, text in ((config_beside(path), config), (path, json.dumps(tasks, indent=1))):
        with replacing(file) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8")


def _task(code: str, asked: Asked, has_pictures: bool) -> dict[str, Any]:
    shown = asked.shown
    row_id = str(shown.row) if shown.id is None else shown.id
    lines = [f"{name}: {text}" for name, text in shown.cells]
    data = {"row_id": row_id, CODE: code} | ({"image": shown.picture or ""} if has_pictures else {})
    if not isinstance(asked, Suspect):
        return {"data": {"text": "\n".join(lines) or f"Row {row_id}", **data}}
    lines.append(f"Labelled {shown.label}. Else likeliest: {asked.suggested}.")
    choice = {"choices": [asked.best_guess]}
    result = {"from_name": _CHOICES, "to_name": _SHOWN, "type": "choices", "value": choice}
    score = round(max(asked.p_wrong, 1 - asked.p_wrong), 4)
    return {
        "data": {"text": "\n".join(lines), "given_label": shown.label, **data},
        "predictions": [{"model_version": "labelsieve", "score": score, "result": [result]}],
    }


def read_tasks(path: Path) -> Iterator[tuple[str, str, str]]:
    """Where each task stands, its code and each answer. Predictions are never answers."""
    where = "The file"
    try:
        for place, task in enumerate(json.loads(path.read_bytes()), 1):
            where = f"Task {place}"
            for answer in list(_choices(task)) or [""]:
                yield where, str(task.get("data", task)[CODE]), answer
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{where} is not Label Studio's JSON export of these rows ({error!r})."
        ) from error


def _choices(task: dict[str, Any]) -> Iterator[str]:
    if "data" not in task and task.get(_CHOICES):  # the JSON_MIN form
        yield str(task[_CHOICES])
    for annotation in task.get("annotations") or task.get("completions") or ():
        for result in () if annotation.get("was_cancelled") else annotation["result"]:
            if result.get("from_name") == _CHOICES:
                yield from map(str, result["value"]["choices"])
