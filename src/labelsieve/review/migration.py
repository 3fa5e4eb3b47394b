"""Finds the rows of answers in format 1, whose tickets went by a digest of the cells as typed."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from labelsieve.detect.answers import is_same_label
from labelsieve.features.labelled import read_as_stored
from labelsieve.io import as_text, loose_name
from labelsieve.io.source import TableSource
from labelsieve.review.answer_store import FORMAT_1, AnswerStore
from labelsieve.review.row_keys import RowKeys
from labelsieve.review.row_matching import NOWHERE


def place_old_tickets(
    store: AnswerStore, keys: RowKeys, population: str, source: TableSource
) -> None:
    """While writing. A ticket whose row is not there is looked for again by each later audit."""
    tickets = store.database.rows(
        "SELECT ticket, id, content, label, twin FROM keys GROUP BY ticket "
        "HAVING count(*) = 1 AND audit = ?",
        FORMAT_1,
    )
    if not tickets or source.path == "-":
        return
    labels = keys.names["label"].to_list()
    contents = _digests(read_as_stored(source).cells, json.loads(store.database.setting("columns")))
    by_content, by_id = defaultdict(list), defaultdict(list)
    for row, (content, name) in enumerate(zip(contents, keys.names["id"], strict=True)):
        by_content[content].append(row)
        by_id[name].append(row)
    named = [(by_id[name], by_content[content]) for _, name, content, *_ in tickets if name]
    has_ids = keys.has_named_ids and all(set(ids) & set(same) for ids, same in named if same)
    rows: list[int] = []
    taken: set[int] = set()
    for _, name, content, label, twin in tickets:
        equal = by_content[content]
        alike = [row for row in equal if is_same_label(labels[row], label)]
        choices = [*alike[twin : twin + 1], *alike, *equal]
        if name and has_ids and len(by_id[name]) < 2:
            choices = by_id[name]
        rows.append(next((row for row in choices if row not in taken), NOWHERE))
        taken.add(rows[-1])
    found = [(row, ticket) for row, ticket in zip(rows, tickets, strict=True) if row != NOWHERE]
    same_cells = np.mean([contents[row] == ticket[2] for row, ticket in found] or 0)
    same_labels = np.mean([is_same_label(labels[row], ticket[3]) for row, ticket in found] or 0)
    if same_cells < 0.5 and same_labels < 0.9:  # another table, which has the same ids
        return
    store.place([ticket[0] for ticket in tickets], rows)
    pairs = sorted(f"{content}{label}" for content, label in zip(contents, labels, strict=True))
    store.database.rows(
        "UPDATE events SET value = ? WHERE kind = 'drawn' AND value = ?",
        *(population, _digest("\n".join(pairs))),
    )


def _digests(cells: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    wanted, parts = set(map(loose_name, columns)), [pl.repeat("", len(cells), eager=True)]
    for name in sorted(cells.columns, key=loose_name):
        if loose_name(name) in wanted:
            text = as_text(cells[name]).str.strip_chars().fill_null("")
            numbers = text.cast(pl.Float64, strict=False)
            bits = pl.Series((numbers.fill_null(0).to_numpy() + 0.0).view(np.int64))
            settled = bits.cast(pl.String).zip_with(numbers.is_finite().fill_null(False), text)
            parts.append(settled.alias(str(len(parts))))
    joined = pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
    return list(map(_digest, joined))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
