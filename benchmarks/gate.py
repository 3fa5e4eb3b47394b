"""`audit.check` as a gate: 300 new rows with 25% wrong should fail at 12%, and with 5% pass."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from labelled import HELD_BACK, TUNED_ON, Labelled, load, planted_matrix
from tables import parser_for, print_table

import labelsieve as ls
from labelsieve.noise import flip_labels

HALVES = {
    "chosen on": ("adult", "pendigits", "digits", "noaa_weather", *TUNED_ON),
    "held back": (
        "letter",
        "satimage",
        "mnist",
        "insects_gradual",
        "nsl_kdd",
        "wsn_ds",
        *HELD_BACK,
    ),
}
BATCH, GOOD, BAD, LIMIT = 300, 0.05, 0.25, 0.12
STORED_ROWS, FEWEST_STORED_ROWS = 3000, 150
STORED_NOISE = (("even", 0.1), ("pair", 0.1), ("even", 0.2), ("pair", 0.2))
BATCHES = 6  # at each rate, for each stored audit


def split(rows: Labelled, random: np.random.Generator) -> list[np.ndarray]:
    """The rows of the stored audit, and those that batches are drawn from."""
    count = len(rows.truth)
    return np.split(random.permutation(count), [min(STORED_ROWS, count - max(BATCH, count // 3))])


def with_wrong(truth: np.ndarray, sizes: np.ndarray, kind: str, rate: float, random):
    """Exactly this share of the labels is wrong, of the rows that the kind of noise can touch."""
    matrix, labels = planted_matrix(kind, sizes, 0.5), truth.copy()
    touched = np.flatnonzero(matrix.diagonal()[truth] < 1)
    np.fill_diagonal(matrix, 0)
    for row in random.choice(touched, round(rate * len(truth)), replace=False):
        labels[row] = random.choice(len(sizes), p=matrix[truth[row]] / matrix[truth[row]].sum())
    return labels


def planted_batch(rows: Labelled, pool: np.ndarray, rate: float, turn: int, random):
    batch, kind = random.choice(pool, BATCH, replace=False), ("even", "pair")[turn % 2]
    return batch, with_wrong(rows.truth[batch], np.bincount(rows.truth), kind, rate, random)


def real_batch(rows: Labelled, pool: np.ndarray, rate: float, turn: int, random):
    """Rows with their real labels, mixed to the rate. A small set has to repeat some."""
    is_wrong, count = (rows.real_labels != rows.truth)[pool], round(rate * BATCH)
    parts = ((pool[is_wrong], count), (pool[~is_wrong], BATCH - count))
    batch = np.concatenate([random.choice(some, n, replace=n > len(some)) for some, n in parts])
    return batch, rows.real_labels[batch]


def floors(rows: Labelled, is_real: bool, checks: int) -> Iterator[tuple[float, ...]]:
    """Of a good batch and of a bad one, with the committee's accuracy. NaN if the gate declines."""
    for seed, (kind, rate) in enumerate(STORED_NOISE[: 2 if checks or is_real else None]):
        random = np.random.default_rng([seed, 16])
        old, pool = split(rows, random)
        matrix = planted_matrix(kind, np.bincount(rows.truth), rate)
        labels = rows.real_labels[old] if is_real else flip_labels(rows.truth[old], matrix, seed)
        audit = ls.audit(rows.table[old], labels, seed=seed)
        for _ in range(checks // 50):
            asked = audit.next_rows(50, goal="fix" if is_real else "find")
            truth = rows.truth[old][asked].tolist()
            audit.answer(asked, [k if k in audit.classes else "none" for k in truth])
        for turn in range(BATCHES // 2 if checks else BATCHES):
            found = []
            for share in (GOOD, BAD):
                batch, given = (real_batch if is_real else planted_batch)(
                    rows, pool, share, turn + seed, random
                )
                checked = audit.check(rows.table[batch], given)
                summary = checked.summary()
                can_tell = summary.is_predictable
                found.append(summary.gate(LIMIT).rate if can_tell else np.nan)
            yield (
                *found,
                np.mean(checked.classes[checked.proba.argmax(axis=1)] == rows.truth[batch]),
            )


def gate(title: str, is_real: bool, checks: int, data: Path) -> None:
    def lines() -> Iterator[list[str]]:
        for half, names in HALVES.items():
            results = []
            for rows in (load(name, data) for name in names):
                is_too_small = len(rows.truth) < BATCH + FEWEST_STORED_ROWS
                if is_too_small or (is_real and rows.real_labels is None):
                    continue
                good, bad, accuracy = np.array(list(floors(rows, is_real, checks))).T
                results.append([np.mean(good <= LIMIT), np.mean(bad > LIMIT)])
                means = [accuracy.mean(), np.nanmean(good), np.nanmean(bad), np.isnan(bad).mean()]
                yield [rows.name, *(f"{share:.0%}" for share in [*means, *results[-1]])]
            yield [f"**{half}**", *[""] * 4, *(f"{share:.1%}" for share in np.mean(results, 0))]

    header = ["Set", "Accuracy", "Floor at 5%", "Floor at 25%", "Declined", "5% pass", "25% fail"]
    print_table(title, header, lines())


TABLES_PRINTED = {
    "planted": partial(gate, "Planted errors, by a noisy audit with no answers", False, 0),
    "answered": partial(gate, "Planted errors, by a noisy audit with 50 answers", False, 50),
    "real": partial(gate, "Real errors, by an audit with the same kind and no answers", True, 0),
    "real-answered": partial(gate, "Real errors, by an audit with 200 answers", True, 200),
}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES_PRINTED).parse_args()
    for name in arguments.only:
        TABLES_PRINTED[name](arguments.data)
