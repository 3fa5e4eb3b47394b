"""Copies and outliers, planted in the benchmarks' tables."""

import string
from pathlib import Path

import numpy as np
import polars as pl
from labelled import Labelled, load

# Constants were chosen on the first half of each kind.
TUNED = {
    "tables": ("adult", "pendigits", "breast_cancer", "insects_gradual", "nsl_kdd", "music_genre"),
    "text": ("trec_weak", "noisyag_news", "issue_types", "llm_emotion", "ktas_triage"),
}
HELD = {
    "tables": ("letter", "satimage", "digits", "noaa_weather", "wsn_ds", "income94"),
    "text": ("imdb", "sentence_polarity", "hausa_news", "sms_weak", "chemprot_weak"),
}
LEAK_EDITS = ("exact", "restyled", "cut", "rounded", "blanked")
DUPLICATE_EDITS = (*LEAK_EDITS, "jittered", "reworded")

_MOST_LEVELS = 50  # a column with more is text, if they have several words


def distinct_rows(name: str, data: Path, most: int) -> tuple[pl.DataFrame, np.ndarray]:
    """A table and its labels, without the plain copies that it has of its own."""
    rows = _reviews(data, most) if name == "imdb" else load(name, data, most)
    plain = pl.col(pl.String).str.to_lowercase().str.replace_all(r"\W", "")
    is_first = rows.table.with_columns(plain).select(pl.struct(pl.all()).is_first_distinct())
    kept = np.random.default_rng(0).permutation(np.flatnonzero(is_first[:, 0]))[:most]
    return rows.table[kept].cast({pl.selectors.numeric(): pl.Float64}), rows.truth[kept]


def _reviews(data: Path, most: int) -> Labelled:
    """Long texts, which the other benchmarks' tables lack."""
    table = pl.read_parquet(data / "clean" / "imdb.parquet", n_rows=most)
    return Labelled(
        "imdb", table.drop("label"), np.unique(table["label"], return_inverse=True)[1], most
    )


def text_columns(table: pl.DataFrame) -> list[str]:
    varied = [c for c in table if c.dtype == pl.String and c.n_unique() > _MOST_LEVELS]
    return [cells.name for cells in varied if cells.str.contains(" ").any()]


def copies(table: pl.DataFrame, rows: np.ndarray, edits, random) -> tuple[pl.DataFrame, np.ndarray]:
    """Of these rows, with the edit that each had. Edits that do not fit the table are skipped."""
    texts, numbers = text_columns(table), table.select(pl.col(pl.Float64)).columns
    spreads = {name: table[name].std() or 1 for name in numbers}
    fits = {
        "restyled": pl.String in table.dtypes,
        "cut": texts,
        "reworded": texts,
        "rounded": any((table[name] % 1 > 0).any() or spreads[name] > 100 for name in numbers),
        "jittered": numbers,
        "blanked": table.width > 3,
    }
    kinds = np.resize([edit for edit in edits if fits.get(edit, True)], len(rows))
    made = table[rows].to_dicts()
    for record, kind in zip(made, kinds, strict=True):
        for name, cell in record.items():
            if cell is None:
                continue
            if kind == "restyled" and isinstance(cell, str):
                record[name] = _restyled(cell, random)
            elif kind in ("cut", "reworded") and name in texts:
                record[name] = _edited(cell, kind, table[name], random)
            elif kind == "rounded" and name in numbers:  # to between 1% and 10% of the spread
                record[name] = round(cell, 1 - int(np.floor(np.log10(spreads[name]))))
            elif kind == "jittered" and name in numbers:
                record[name] = cell + 0.01 * spreads[name] * random.normal()
        if kind == "blanked":
            record[random.choice(table.columns)] = None
    return pl.DataFrame(made, schema=table.schema), kinds


def _restyled(text: str, random) -> str:
    way = random.integers(3)
    if way == 2:
        return text.lower().translate(str.maketrans("", "", ".,!?'\":;"))
    return f" {text.replace(' ', '  ')}." if way else text.upper()


def _edited(text: str, kind: str, others: pl.Series, random) -> str:
    """A fifth of the words, up to five, cut at the end or anywhere; or a tenth replaced."""
    words = text.split()
    count = min(len(words) // (5 if kind == "cut" else 10), 5)
    places = random.permutation(len(words))[:count]
    if kind == "reworded":
        spare = " ".join(others.drop_nulls().sample(5, seed=int(random.integers(1000)))).split()
        return " ".join(random.choice(spare) if i in places else w for i, w in enumerate(words))
    if random.random() < 0.5:
        return " ".join(words[: len(words) - count])
    return " ".join(np.delete(words, places))


def strangers(
    name: str, table: pl.DataFrame, count: int, data: Path, random
) -> tuple[pl.DataFrame, np.ndarray]:
    """Rows that belong to no class, with how each was made."""
    texts = text_columns(table)
    kinds = np.resize(("corpus", "language", "garble") if texts else [*_STRANGE_CELLS], count)
    made = table[random.integers(len(table), size=count)].to_dicts()
    for record, kind in zip(made, kinds, strict=True):
        if texts:
            record |= {column: _strange_text(name, kind, data, random) for column in texts}
        else:
            record |= _STRANGE_CELLS[kind](table, random)
    return pl.DataFrame(made, schema=table.schema), kinds


def _strange_text(name: str, kind: str, data: Path, random) -> str:
    if kind == "garble":
        signs = list(string.ascii_lowercase + string.digits + " " * 6)
        return "".join(random.choice(signs, random.integers(30, 120)))
    sources = ["trec_weak", "noisyag_news", "issue_types", "sms_weak", "chemprot_weak"]
    if kind == "language" and name != "hausa_news":
        sources = ["hausa_news"]
    other = load(str(random.choice([one for one in sources if one != name])), data).table
    cells = max(other.select(pl.col(pl.String)), key=lambda column: column.str.len_bytes().sum())
    return cells[int(random.integers(len(cells)))] or ""


def _shuffled(table: pl.DataFrame, random) -> dict:
    """Each cell is usual, but they come from different rows."""
    return {cells.name: cells[int(random.integers(len(cells)))] for cells in table}


def _uniform(table: pl.DataFrame, random) -> dict:
    numbers = table.select(pl.col(pl.Float64))
    return {cells.name: random.uniform(cells.min(), cells.max()) for cells in numbers}


def _wild(table: pl.DataFrame, random) -> dict:
    """Two numbers lie five to ten deviations from their means."""
    varying = [cells for cells in table.select(pl.col(pl.Float64)) if cells.std()]
    return {
        varying[i].name: varying[i].mean() + random.uniform(5, 10) * varying[i].std()
        for i in random.permutation(len(varying))[:2]
    }


_STRANGE_CELLS = {"shuffled": _shuffled, "uniform": _uniform, "wild": _wild}
