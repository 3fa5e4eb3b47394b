"""From a new batch, in memory or in a file, to its findings by an earlier audit."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsieve.detect.batches import by_precedent
from labelsieve.detect.detector import Detector
from labelsieve.detect.findings import Findings
from labelsieve.detect.precedent import Precedent
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.labelled import read_labelled
from labelsieve.features.matching import filled_cells
from labelsieve.features.preparing import Choices
from labelsieve.io import ReadOptions, Targets, Typed, loose_name
from labelsieve.io.source import TableSource, checked_path
from labelsieve.review import folder as stored
from labelsieve.review.folder import Manifest
from labelsieve.review.inheriting import as_audited
from labelsieve.review.judging import ReadTable
from labelsieve.review.queue import Queue
from labelsieve.review.teaching import lesson_of
from labelsieve.review.trust import trusted_classes, trusted_names, trusting


def with_committee(findings: Findings, seed: int, note: Notes) -> Findings:
    """Up to 0.4.0 an audit did not keep its committee, so that is fitted from its features."""
    if (detector := findings.detector) is None:
        raise InputError(
            "That audit did not use features, so it cannot judge new rows. Audit the table "
            "with its features, and without probabilities of your own."
        )
    if findings.reference is not None:
        raise InputError(
            f"That is itself a batch. Judge new rows by {findings.reference.name}, as it was."
        )
    if detector.kept is not None:
        return findings
    note(
        "The stored audit is from an older release, so its committee is fitted from its features. "
        "Audit its table again into the same folder, and it keeps both that and its answers."
    )
    lesson = lesson_of(Queue(findings, seed))._replace(chances=None)
    judgement, _ = lesson.learned(findings, seed)
    places = np.unique(lesson.labels[lesson.labels >= 0])
    return replace(findings, detector=Detector.of(judgement).among(places, len(findings.classes)))


def judged_rows(old: Precedent, X: Any, y: Any, groups: Any, choices: Choices) -> Findings:
    prepared = old.detector.prepared.for_new_rows(X, choices, "the audit")
    targets = Targets.of(y, len(prepared.features), least_classes=1)
    findings = by_precedent(old, prepared, targets, groups)
    if blank := _blank_columns(prepared.columns):
        note = f"The audit uses {', '.join(map(repr, blank))}, which the batch leaves blank."
        findings = replace(findings, notes=[*findings.notes, note])
    labels = Targets(findings.classes, findings.verdicts.given)
    return trusting(findings, trusted_classes(trusted_names(old.findings), labels))


def _blank_columns(columns: list[Typed]) -> list[Hashable]:
    used = {column.name for column in columns if filled_cells(column)}
    return list(dict.fromkeys(column.name for column in columns if column.name not in used))


def judged_batch_file(
    old: Precedent, audited: Manifest, source: TableSource, note: Notes, progress: Progress
) -> tuple[Findings, ReadTable, Manifest]:
    source = _with_options_of(audited.source, source, note)
    digests, table = {"file": stored.source_digest(source.path)}, read_labelled(source, note)
    choices = Choices.of(source.use, source.embed, table.images, progress=progress)
    try:
        findings = judged_rows(old, table.features, table.classes, table.groups, choices)
    except InputError as error:
        raise InputError(f"{source.name!r} cannot be judged by {old.name}. {error}") from error
    for message in findings.notes:
        note(message)
    read = ReadTable.of(source, table, findings.left_out)
    id_column = None if read.ids is None else read.ids.name
    return findings, read, Manifest(source, audited.seed, None, id_column, digests, is_batch=True)


def _with_options_of(audited: TableSource, source: TableSource, note: Notes) -> TableSource:
    for option in ("use", "embed", "trust_class", "proba", "votes"):
        own, its = getattr(source, option), getattr(audited, option)
        is_file = option in ("proba", "votes")
        if own and (is_file or not set(map(loose_name, own)) <= set(map(loose_name, its))):
            raise refused(option)
    is_same_format = Path(source.path).suffixes[-1:] == Path(audited.path).suffixes[-1:]
    source = replace(
        source,
        labels=audited.labels if source.labels == "auto" else source.labels,
        options=audited.options
        if is_same_format and source.options == ReadOptions()
        else source.options,
        trust_class=audited.trust_class,
    )
    return replace(as_audited(source, audited, True, note), votes=None)


def files_of(against: str | Path | None, out: Path) -> list[str]:
    """Those of the stored audit, which the batch's outputs must be as private as."""
    if against is None:
        return []
    if (folder := Path(checked_path(against))).resolve() == out.resolve():
        raise InputError(
            f"{str(out)!r} is the stored audit. Give the batch a folder of its own, with --out."
        )
    return [str(folder / name) for name in stored.STORED_FILES if (folder / name).exists()]


def refused(option: str) -> InputError:
    return InputError(
        f"With --against, the stored audit says how rows are judged. Leave out "
        f"--{option.replace('_', '-')}, or audit the batch by itself."
    )
