"""From what the user has, in memory or in files, to the findings of an audit."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from labelsieve.detect.annotations import Annotations
from labelsieve.detect.findings import Findings, by_features, by_own_model, by_votes
from labelsieve.detect.side_files import SideFile, read_proba, read_votes
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.labelled import Labelled, are_image_paths, read_labelled
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.features.screening import ID, PATH, ROW_NUMBER, holds_images
from labelsieve.io import NO_LABEL, Table, Targets, Typed, read_blocks
from labelsieve.io.images import Thumbnails
from labelsieve.io.source import TableSource
from labelsieve.review.row_keys import Layout, RowKeys
from labelsieve.review.suspects import Cells
from labelsieve.review.trust import trusted_classes, trusting


def judged(
    columns: list[Typed] | None,
    y: Any,
    groups: Any,
    seed: int,
    choices: Choices,
    proba: Any = None,
    votes: Any = None,
    filter: Any = None,
    trust_class: Sequence[str] = (),
) -> Findings:
    rows = None if columns is None else len(columns[0].cells)
    if votes is not None and proba is not None:
        raise InputError("Votes are weighed with the features. Pass votes or proba, not both.")
    is_by_features = columns is not None and y is not None and votes is None and proba is None
    if filter is not None and not is_by_features:
        raise InputError("A filter judges the labels by the features, with no votes or proba.")
    if votes is not None:
        annotations = Annotations.of(votes, y, rows, seed)
        trusted = trusted_classes(trust_class, annotations.targets)
        return trusting(by_votes(columns, annotations, groups, choices, seed), trusted)
    if y is None or (columns is None and proba is None):
        raise InputError("An audit needs the labels y, and either the features X or proba.")
    targets = Targets.of(y, rows)
    trusted = trusted_classes(trust_class, targets)
    if columns is None or proba is not None:
        findings = by_own_model(columns, targets, proba)
    elif filter is None:
        findings = by_features(columns, targets, groups, choices, seed)
    else:
        findings = _by_filter(columns, targets, groups, choices, seed, filter)
    return trusting(findings, trusted)


def _by_filter(
    columns: list[Typed], targets: Targets, groups: Any, choices: Choices, seed: int, chosen: Any
) -> Findings:
    """The detector still gives the chances, the suggestions and the evidence."""
    from labelsieve import filters  # slow to import

    name = chosen if isinstance(chosen, str) else type(chosen).__name__
    chosen = filters.named(chosen, seed) if isinstance(chosen, str) else chosen
    chosen.check_size(int(np.sum(targets.given != NO_LABEL)))
    findings = by_features(columns, targets, groups, choices, seed)
    assert findings.detector is not None
    flags = chosen.flags_of(findings.detector.prepared.columns, targets)
    notes = [f"The flags are those of the filter {name}. The chances are the audit's."]
    if spared := chosen.spared_classes_.tolist():
        notes += [
            f"The filter doubts every row of {', '.join(map(repr, spared))}, so none is flagged."
        ]
    if groups is not None:
        notes += [
            "A classic filter knows nothing of groups, so rows of one may vouch for each other."
        ]
    verdicts = findings.verdicts.flagging(flags)
    return replace(findings, verdicts=verdicts, notes=findings.notes + notes, filter=name)


def label_name(y: Any) -> str | None:
    return name if isinstance(name := getattr(y, "name", None), str) and name else None


def cells_in_memory(columns: Sequence[Typed], source: TableSource) -> Cells:
    paths = next((c for c in columns if source.embed and holds_images(c)), None)
    pictures = None if paths is None else Thumbnails(Path(source.images or ""), paths.cells)
    return Cells(columns, None, pictures)


@dataclass(frozen=True)
class ReadTable:
    """A table that has been read from its file, as an audit knows its rows."""

    source: TableSource
    table: Labelled
    columns: list[Typed]
    ids: pl.Series | None  # those that the user named, or a column that turned out to be such
    left_out: Mapping[Hashable, str]

    @classmethod
    def of(
        cls, source: TableSource, table: Labelled, left_out: Mapping[Hashable, str]
    ) -> "ReadTable":
        ids = _detected_ids(source, table, left_out) if table.ids is None else table.ids
        return cls(source, table, list(Table(table.features).typed()), ids, left_out)

    def keys(self, layout: Layout | None = None) -> RowKeys:
        """An id may be given out anew, and an ignored column may change, so neither is a cell."""
        hidden = {name for name, what in self.left_out.items() if what != PATH}
        return RowKeys.of(
            [_file_names(column) for column in self.columns if column.name not in hidden],
            self.table.classes,
            self.ids,
            has_named_ids=self.table.ids is not None,
            hides_columns=bool(hidden or self.source.ignore or self.source.group or self.source.id),
            layout=layout,
        )

    def cells(self) -> Cells:
        paths = next(filter(are_image_paths, self.table.features), None)
        has_pictures = self.source.embed and paths is not None
        return Cells(
            self.columns, self.ids, Thumbnails(self.table.images, paths) if has_pictures else None
        )


def judged_file(
    source: TableSource, seed: int, filter: str | None, note: Notes, progress: Progress
) -> tuple[Findings, ReadTable, SideFile | None]:
    table, side = read_labelled(source, note), None
    labels, others = table.classes, {}
    if source.proba is not None:
        others["proba"] = (side := read_proba(source, table, note)).frame
    if source.votes is not None:
        labels, side = read_votes(source, table, note)
        others["votes"] = side.frame
    columns = None if others and not table.features.width else typed_columns(table.features)
    choices = Choices.of(source.use, source.embed, table.images, progress=progress)
    findings = judged(
        columns,
        labels,
        table.groups,
        seed,
        choices,
        filter=filter,
        trust_class=source.trust_class,
        **others,
    )
    for message in findings.notes:
        note(message)
    if table.ids is not None and table.ids.drop_nulls().n_unique() < table.ids.count():
        note(f"Some rows share their {table.ids.name!r}. The column `row` tells them apart.")
    return findings, ReadTable.of(source, table, findings.left_out), side


def _file_names(column: Typed) -> Typed:
    """An image is the same one in the folder of another class."""
    return (
        column._replace(cells=column.cells.str.replace(r".*[/\\]", ""))
        if holds_images(column)
        else column
    )


def _detected_ids(
    source: TableSource, table: Labelled, left_out: Mapping[Hashable, str]
) -> pl.Series | None:
    """A column that turned out to be an id was read as numbers, so it is read again as typed."""
    if (paths := next(filter(are_image_paths, table.features), None)) is not None:
        return paths
    names = [
        str(name)
        for kind in (ID, PATH, ROW_NUMBER)
        for name, what in left_out.items()
        if what == kind and name in table.features.columns
    ]
    if not names or not Path(source.path).is_file():
        return None
    roles = [source.label or names[0], names[0]]
    blocks = read_blocks(
        source.path,
        roles,
        options=source.options,
        needs_features=False,
        ignore_if_present=[*source.ignore, *table.features.drop(names[0]).columns],
    )
    return pl.concat([block.roles[names[0]].cast(pl.String) for block in blocks]).alias(names[0])
