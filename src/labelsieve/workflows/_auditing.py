"""Audit a file into a folder."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from labelsieve.auditing import Audit, AuditSummary, Pictures, audit_with
from labelsieve.data import (
    Matching,
    ReadOptions,
    read_blocks,
    refuse_overwriting,
    replacing,
    table_writer,
)
from labelsieve.data.tabular import ID, PATH, ROW_NUMBER, Choices, Progress
from labelsieve.errors import InputError
from labelsieve.workflows._inputs import Notes, id_header, source_name
from labelsieve.workflows._labelled import Columns, are_image_paths, read_labelled

RANKED, EVIDENCE, SUMMARY = "ranked.csv", "evidence.csv", "summary.json"


def audit_file(
    source: str | Path,
    label: str | None = None,
    *,
    out: str | Path = "labelsieve-audit",
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    proba: str | Path | None = None,
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    pictures: Pictures | None = None,
    on_note: Callable[[str], None] = lambda message: None,
    on_progress: Progress = lambda done, count: None,
) -> AuditSummary:
    """Write `ranked.csv`, `evidence.csv` and `summary.json`: the Python form of `labelsieve audit`.

    The keywords are the command's options. `write_report` makes the page from the result.
    `pictures` is as for `Audit.summary`, and `on_progress` hears how many texts or images of how
    many have been embedded.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise InputError(f"{str(out)!r} is a file. An audit is written to a folder.")
    refuse_overwriting([out / name for name in (RANKED, EVIDENCE, SUMMARY)], [source, proba])
    note, columns = Notes(on_note), Columns(label, id, group, ignore)
    table = read_labelled(source, columns, labels, options, images, note)
    features, ids = table.features, table.ids
    chances = None if proba is None else _read_proba(proba, table.classes, options, note)
    choices = Choices.of(use, embed, table.images, progress=on_progress)
    found = audit_with(
        features if features.width or proba is None else None,
        table.classes,
        table.groups,
        seed,
        chances,
        choices,
    )
    for message in found.notes:
        note(message)
    if ids is None and embed:
        ids = next(filter(are_image_paths, features), None)
    if ids is None and label is not None and Path(source).is_file():
        ids = _detected_ids(source, label, found, options)
    elif ids is not None and ids.drop_nulls().n_unique() < ids.count():
        note(f"Some rows share their {ids.name!r}. The column `row` tells them apart.")

    summary = replace(found.summary(source_name(source), ids, pictures), notes=note.all)
    _write_rows(out, found, ids, has_evidence=proba is None)
    with replacing(out / SUMMARY) as temporary:
        temporary.write_text(json.dumps(summary.as_dict(), indent=1) + "\n", encoding="utf-8")
    return summary


def _read_proba(
    source: str | Path, classes: pl.Series, options: ReadOptions, note: Notes
) -> pl.DataFrame:
    names = classes.drop_nulls().unique(maintain_order=True).cast(pl.String).to_list()
    try:
        blocks = read_blocks(
            source, [], options=replace(options, sheet=None), note=note, wanted=names
        )
        return pl.concat([block.features.cast(pl.Float64) for block in blocks])
    except (InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"--proba needs a column of numbers for each class. {error}") from error


def _detected_ids(
    source: str | Path, label: str, found: Audit, options: ReadOptions
) -> pl.Series | None:
    """A column that turned out to be an id was read as numbers, so it is read again as typed."""
    names = [
        str(name)
        for kind in (ID, PATH, ROW_NUMBER)
        for name, what in found.left_out.items()
        if what == kind
    ]
    if not names:
        return None
    blocks = read_blocks(source, [label, names[0]], options=options, needs_features=False)
    return pl.concat([block.roles[names[0]].cast(pl.String) for block in blocks]).alias(names[0])


def _write_rows(out: Path, found: Audit, ids: pl.Series | None, has_evidence: bool) -> None:
    ranked = found.table().with_columns(pl.col("p_wrong").round_sig_figs(6))
    evidence = (
        found.evidence() if has_evidence else pl.DataFrame(schema=["row", "near_row", "near_label"])
    )
    if ids is not None:
        name = id_header(ids.name, [*ranked.columns, "label"])
        ranked.insert_column(1, ids.alias(name))
        if has_evidence:
            evidence.insert_column(1, ids.gather(evidence["row"]).alias(name))
            evidence.insert_column(3, ids.gather(evidence["near_row"]).alias(f"near_{name}"))
    for file, frame in ((RANKED, ranked[found.ranking()]), (EVIDENCE, evidence)):
        with table_writer(out / file) as write:
            write(frame)
