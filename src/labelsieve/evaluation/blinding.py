"""The columns that a reviewer may see: none from which a prediction or the label could be read."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from labelsieve.detect.answers import class_finder
from labelsieve.evaluation.evidence import Classes, Evidence
from labelsieve.features.screening import LABEL_COPY, LABEL_ORDER, unused
from labelsieve.io import Targets, Typed, as_names, column_named

_MOST_COLUMNS = 40  # a page shows no more
_GLANCE = 2000  # rows, which are enough to tell what a column is
_LEAST_KAPPA = 0.3  # with a label or a prediction, of a column of classes that is an opinion too
_OUTPUT = re.compile(r"(?i)(^|[\W_])(pred|predict(ed|ions?)|probas?|logits?|confidence)([\W_]|$)")


def columns_to_show(
    columns: Sequence[Typed],
    evidence: Evidence,
    classes: Sequence[str],
    use: Sequence[str],
    note: Callable[[str], None],
) -> list[Typed]:
    names = [str(column.name) for column in columns]
    wanted = {column_named(name, names) for name in as_names(use)}
    named = [one._replace(name=str(one.name)) for one in columns if one.kind != "sparse"]
    shown = sorted(named, key=lambda column: column.name not in wanted)[:_MOST_COLUMNS]
    hidden = _telling(shown, evidence, classes) - wanted
    if hidden:
        note(
            f"Reviewers are not shown {', '.join(map(repr, sorted(hidden)))}, from which a "
            "prediction or the label might be read. To show a column, pass it as --use."
        )
    return [column for column in shown if column.name not in hidden]


def _telling(columns: list[Typed], evidence: Evidence, classes: Sequence[str]) -> set[str]:
    rows = np.random.default_rng(0).permutation(len(evidence))[:_GLANCE]
    some = [column._replace(cells=column.cells[rows]) for column in columns]
    opinions = [evidence.given[rows], *(model.predicted[rows] for model in evidence.models)]
    starts = tuple(f"{model.name}{mark}".casefold() for model in evidence.models for mark in "_. ")
    found, find = set(), class_finder(classes)
    for column in some:
        name, cells = str(column.name), list(map(str, column.cells))
        if name.casefold().startswith(starts) or _OUTPUT.search(name):
            found.add(name)
        elif len(set(cells)) <= 2 * len(classes):
            codes = np.array([find(cell, -1) for cell in cells])
            if np.mean(codes >= 0) > 0.9 and _agrees(codes, opinions, column.kind == "text"):
                found.add(name)
    for opinion in opinions if some else ():
        seeming = unused(some, (), Targets(np.array(classes, object), opinion))
        found |= {str(name) for name, what in seeming.items() if what in (LABEL_COPY, LABEL_ORDER)}
    return found


def _agrees(codes: Classes, opinions: list[Classes], is_text: bool) -> bool:
    """By Cohen's kappa. Features often have the numbers of classes, but seldom their names."""
    least = _LEAST_KAPPA if is_text else 2 * _LEAST_KAPPA
    for opinion in opinions:
        by_chance = sum(np.mean(codes == k) * np.mean(opinion == k) for k in np.unique(codes))
        if np.mean(codes == opinion) - by_chance > least * (1 - by_chance):
            return True
    return False
