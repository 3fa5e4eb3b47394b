"""The tables that the audit and the classifier are measured on, and their labels."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse, special, stats
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices, Prepared
from labelsieve.io import Targets
from labelsieve.noise import even_matrix, flip_labels, next_class_matrix

BUNDLED = ("digits", "breast_cancer", "wine", "iris")
TABLES = ("adult", "letter", "pendigits", "satimage", "mnist", *BUNDLED)
# Shuffled parts of streams, on which no default was chosen.
UNSEEN = ("insects_gradual", "noaa_weather", "nsl_kdd", "wsn_ds")
# Real errors. Defaults were chosen on the first half, which has some of each kind of labeller.
TUNED_ON = ("music_genre", "noisyag_news", "trec_weak", "jira_defects", "medical_cause")
TUNED_ON += ("ktas_triage", "issue_types", "llm_cebab", "llm_emotion")
HELD_BACK = ("income94", "leaves", "sentence_polarity", "hausa_news", "sms_weak")
HELD_BACK += ("chemprot_weak", "wilms_histology", "llm_stance")
REAL = (*TUNED_ON, *HELD_BACK)

_PART_ROWS, _MOST_REAL_ROWS = 8000, 10_000
_MOST_LEVELS = 50  # a column with more is text
_TRAINING_SHARE = 0.75
_CIFAR_ROWS, _CIFAR_MODEL = 6000, "facebook/dinov2-small"


@dataclass(frozen=True)
class Labelled:
    name: str
    table: pl.DataFrame
    truth: np.ndarray  # class numbers from 0, in the order of the sorted class names
    known: int  # the rows before this one are audited or trained on; the rest are for testing
    real_labels: np.ndarray | None = None

    @property
    def seeds(self) -> range:
        """Small tables need more draws of the noise for a steady figure."""
        return range(1 if self.known > 2000 or self.real_labels is not None else 5)

    def labels(self, noise: str, seed: int) -> np.ndarray:
        """For the known rows. `noise` is clean, real, or a kind and a percentage: even20."""
        truth, sizes = self.truth[: self.known], np.bincount(self.truth)
        if noise in ("clean", "real"):
            return truth if noise == "clean" else self.real_labels
        kind, rate = noise[:-2], int(noise[-2:]) / 100
        if kind == "feature":
            return flipped_by_features(self.numbers()[: self.known], truth, rate, seed)
        return flip_labels(truth, planted_matrix(kind, sizes, rate), seed)

    def numbers(self) -> np.ndarray | sparse.csr_matrix:
        """The features as scikit-learn needs them: standardised and one-hot, or TF-IDF."""
        words = [name for name, dtype in self.table.schema.items() if dtype == pl.String]
        texts = [name for name in words if self.table[name].n_unique() > _MOST_LEVELS]
        parts = [self.table[name].to_dummies().to_numpy() for name in words if name not in texts]
        if self.table.width > len(words):
            plain = self.table.drop(words).cast(pl.Float64).fill_null(strategy="mean").to_numpy()
            # Pixels share a scale, and scaling the rare ones harms.
            parts.insert(0, plain / 255 if self.name == "mnist" else scale(plain))
        if not texts:
            return np.hstack(parts, dtype=np.float32)
        terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
        for cells in self.table.select(texts).fill_null(""):
            parts += [kind.fit_transform(cells) for kind in (terms, letters)]
        return sparse.hstack(parts, format="csr", dtype=np.float32)

    def fingerprint(self, labels: np.ndarray) -> str:
        """Ties a recorded figure to the very labels that it was measured on."""
        return hashlib.sha256(self.truth.tobytes() + labels.tobytes()).hexdigest()[:10]


def votes_on(name: str, data: Path) -> pl.DataFrame:
    """`row, annotator, vote`, with rows and classes numbered as `load` numbers them."""
    table = pl.read_parquet(data / "realnoise" / f"{name}.parquet")
    votes = pl.read_parquet(data / "realnoise" / f"{name}.votes.parquet")
    kept = _cifar_rows(len(table)) if name == "cifar10n" else np.arange(len(table))
    classes = sorted({*table["label"], *table["noisy_label"]})
    return votes.with_columns(
        pl.col("row").replace_strict(kept, np.arange(len(kept)), default=None),
        pl.col("vote").replace_strict(classes, range(len(classes))),
    ).drop_nulls()


def planted_matrix(kind: str, sizes: np.ndarray, rate: float) -> np.ndarray:
    """Even noise, or pair noise: to the next class; with two classes, from the larger only."""
    if kind == "even":
        return even_matrix(len(sizes), rate)
    matrix = next_class_matrix(len(sizes), rate)
    if len(sizes) == 2:
        matrix[sizes.argmin()] = np.eye(2)[sizes.argmin()]
    return matrix


def flipped_by_features(numbers: np.ndarray, truth: np.ndarray, rate: float, seed: int):
    """A row's chance of a flip runs from 0 to twice `rate` along one random direction of the
    features, and further random directions choose its wrong class."""
    random, classes = np.random.default_rng(seed), truth.max() + 1
    directions = stats.zscore(numbers @ random.normal(size=(numbers.shape[1], 1 + classes)))
    chance = 2 * rate * stats.rankdata(directions[:, 0]) / len(truth)
    pull = np.where(np.eye(classes, dtype=bool)[truth], -np.inf, 2 * directions[:, 1:])
    wrong = (special.softmax(pull, axis=1).cumsum(axis=1) < random.random((len(truth), 1))).sum(1)
    return np.where(random.random(len(truth)) < chance, wrong.clip(max=classes - 1), truth)


def _cifar_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_CIFAR_ROWS]


def _cifar(data: Path) -> Labelled:
    """A random part of CIFAR-10N, as the vectors that `--embed` makes of its images."""
    table = pl.read_parquet(data / "realnoise" / "cifar10n.parquet")
    table, rows = table[_cifar_rows(len(table))], _CIFAR_ROWS
    truth, given = _numbered(table)
    choices = Choices.of((), _CIFAR_MODEL, data / "realnoise" / "cifar10n.images.tar.xz")
    prepared = Prepared.of(typed_columns(table["path"]), Targets.of(given, rows), choices)
    vectors = pl.DataFrame({column.name: column.cells for column in prepared.columns})
    return Labelled("cifar10n", vectors, truth, rows, given)


def _numbered(table: pl.DataFrame) -> np.ndarray:
    both = np.concatenate([table["label"], table["noisy_label"]])
    return np.unique(both, return_inverse=True)[1].reshape(2, -1)


def _real(name: str, data: Path) -> pl.DataFrame:
    table = pl.read_parquet(data / "realnoise" / f"{name}.parquet")
    return table.drop("group", strict=False).head(_MOST_REAL_ROWS)


@cache
def with_test_rows(name: str, data: Path) -> Labelled:
    """A set of real errors, followed by its test file, or else with a quarter set aside."""
    table, test = _real(name, data), data / "realnoise" / f"{name}.test.parquet"
    if test.exists():
        known, rest = len(table), pl.read_parquet(test).with_columns(noisy_label="label")
        table = pl.concat([table, rest.select(table.columns)])
    else:
        known = int(_TRAINING_SHARE * len(table))
        table = table[np.random.default_rng(0).permutation(len(table))]
    truth, given = _numbered(table)
    return Labelled(name, table.drop("label", "noisy_label"), truth, known, given[:known])


@cache
def load(name: str, data: Path, rows: int | None = None) -> Labelled:
    """With `rows`, that many rows and no test rows."""
    if name == "cifar10n":
        return _cifar(data)
    if name in REAL:
        table = _real(name, data)
        truth, given = _numbered(table)
        return Labelled(name, table.drop("label", "noisy_label"), truth, len(truth), given)
    if name in BUNDLED:
        features, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        table = pl.DataFrame(features, orient="row").with_columns(label=classes)
    else:
        table = pl.read_parquet(
            data / ("clean" if name in TABLES else "streams") / f"{name}.parquet"
        )
    kept = rows or (_PART_ROWS if name in ("mnist", *UNSEEN) else None)
    table = table[np.random.default_rng(0).permutation(len(table))[:kept]]
    truth = np.unique(table["label"].to_numpy(), return_inverse=True)[1].astype(np.int64)
    known = len(table) if rows else int(_TRAINING_SHARE * len(table))
    return Labelled(name, table.drop("label"), truth, known)
