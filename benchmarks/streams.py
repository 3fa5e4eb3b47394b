"""The benchmark's streams and the noise planted in them."""

import hashlib
import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from labelled import planted_matrix
from sklearn import datasets

from labelsieve.noise import flip_labels

REAL = (
    "electricity",
    "noaa_weather",
    "covertype",
    "insects_gradual",
    "nsl_kdd",
    "google_jobs",
    "wsn_ds",
)
HEAD_ROWS = 20_000
NOISE_RATE = 0.3
NOISES = ("clean", "even", "pair")


@dataclass
class Stream:
    name: str
    table: pl.DataFrame
    truth: np.ndarray  # class numbers from 0, in the order of the sorted class names

    @property
    def categorical(self) -> list[int]:
        return [i for i, dtype in enumerate(self.table.dtypes) if dtype == pl.String]

    def numbers(self) -> np.ndarray:
        """The features as the peers need them: categories as codes, missing cells as -1."""
        coded = self.table.with_columns(pl.col(pl.String).fill_null("").rank("dense") - 1)
        return coded.cast(pl.Float64).fill_null(-1).to_numpy(order="c", writable=True)

    def labels(self, noise: str, seed: int) -> np.ndarray:
        if noise == "clean":
            return self.truth
        matrix = planted_matrix(noise, np.bincount(self.truth), NOISE_RATE)
        return flip_labels(self.truth, matrix, seed)

    def fingerprint(self, labels: np.ndarray) -> str:
        """Ties a recorded error to the very rows and labels that it was measured on."""
        rounded = self.numbers().astype(np.float32).round(3)
        return hashlib.sha256(rounded.tobytes() + labels.tobytes()).hexdigest()[:10]


def load(name: str, data: Path, rows: int | None = HEAD_ROWS) -> Stream:
    if name == "adult":
        table = pl.read_parquet(data / "clean" / "adult.parquet", n_rows=3000)
        table, classes = table.drop("label"), table["label"].to_numpy()
    elif name in MADE | _MADE_UNSEEN:
        features, classes = (MADE | _MADE_UNSEEN)[name](data, np.random.default_rng(0))
        table = pl.DataFrame(np.asarray(features, np.float64), orient="row")
    else:
        table = pl.read_parquet(data / "streams" / f"{name}.parquet", n_rows=rows)
        table, classes = table.drop("label"), table["label"].to_numpy()
    return Stream(name, table, np.unique(classes, return_inverse=True)[1].astype(np.int64))


# Short, many-class and fast-drifting streams, from real tables and from generators.

Rows = tuple[np.ndarray, np.ndarray]


def _shuffled(features: np.ndarray, classes: np.ndarray, rng, rows: int | None = None) -> Rows:
    order = rng.permutation(len(classes))[:rows]
    return features[order], classes[order]


def _table(path: Path) -> Rows:
    table = pl.read_parquet(path)
    features = table.drop("label", "noisy_label", strict=False)
    return features.to_numpy().astype(float), table["label"].to_numpy()


def _letter_runs(data: Path, rng) -> Rows:
    """26 classes that arrive in runs of 5 to 15 rows, as frames of one object would."""
    features, classes = _table(data / "clean" / "letter.parquet")
    runs = [
        rng.choice(np.flatnonzero(classes == letter), rng.integers(5, 16), replace=False)
        for letter in rng.choice(np.unique(classes), 300)
    ]
    return features[np.concatenate(runs)], classes[np.concatenate(runs)]


def _faces(data: Path, rng) -> Rows:
    """40 people, 10 pictures each, at 8 by 10 pixels."""
    from PIL import Image

    with zipfile.ZipFile(data / "clean" / "orl_faces.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".png"))
        pictures = [Image.open(io.BytesIO(archive.read(name))).resize((8, 10)) for name in names]
    pixels = np.array([np.ravel(picture) for picture in pictures])
    return _shuffled(pixels, np.array([Path(name).parent.name for name in names]), rng)


def _pendigits_swaps(data: Path, rng) -> Rows:
    """Every 500 rows, half of the columns trade places."""
    features, classes = _shuffled(*_table(data / "clean" / "pendigits.parquet"), rng, 3000)
    for start in range(500, 3000, 500):
        moved = rng.choice(16, 8, replace=False)
        features[start:, moved] = features[start:, np.roll(moved, 1)]
    return features, classes


def _satimage_fading(data: Path, rng) -> Rows:
    """Each sensor's gain and offset wander."""
    features, classes = _shuffled(*_table(data / "clean" / "satimage.parquet"), rng, 3000)
    gain, offset = rng.normal(size=(2, 3000, 4)).cumsum(axis=1).repeat(9, axis=2)
    return features * np.exp(0.004 * gain) + 0.4 * offset, classes


def _moving_blobs(rng, rows: int, columns: int, classes: int, blobs: int, speed: float) -> Rows:
    """Gaussian blobs that bounce around the unit cube; several may share a class."""
    start, heading = rng.random((blobs, columns)), rng.normal(size=(blobs, columns))
    heading /= np.linalg.norm(heading, axis=1, keepdims=True)
    blob = rng.integers(blobs, size=rows)
    travelled = start[blob] + heading[blob] * speed * np.arange(rows)[:, None]
    centre = np.abs((travelled + 1) % 2 - 1)
    return centre + rng.normal(scale=0.2, size=(rows, columns)), blob % classes


def _turning_plane(data: Path, rng) -> Rows:
    """A linear boundary that makes a full turn every 2,000 rows."""
    features = rng.uniform(-1, 1, (3000, 6))
    angle = 2 * np.pi * np.arange(3000) / 2000
    score = features[:, 0] * np.cos(angle) + features[:, 1] * np.sin(angle) + features[:, 2] / 2
    return features, score > 0


def _one_rule(data: Path, rng) -> Rows:
    """Survey answers: one of 30 decides the class, 2% of rows break the rule."""
    features = rng.integers(0, rng.integers(2, 9, 30), (1500, 30)).astype(float)
    features[:, 7] = rng.integers(0, 7, 1500)
    return features, (features[:, 7] > 3) ^ (rng.random(1500) < 0.02)


MADE: dict[str, Callable[[Path, np.random.Generator], Rows]] = {
    "cancer": lambda data, rng: _shuffled(*datasets.load_breast_cancer(return_X_y=True), rng),
    "digits": lambda data, rng: _shuffled(*datasets.load_digits(return_X_y=True), rng),
    "music": lambda data, rng: _shuffled(*_table(data / "realnoise" / "music_genre.parquet"), rng),
    "faces": _faces,
    "letter": lambda data, rng: _shuffled(*_table(data / "clean" / "letter.parquet"), rng, 2000),
    "letter_runs": _letter_runs,
    "pendigits_swaps": _pendigits_swaps,
    "satimage_fading": _satimage_fading,
    "slow_blobs": lambda data, rng: _moving_blobs(rng, 1600, 10, 4, 4, 0.0005),
    "fast_blobs": lambda data, rng: _moving_blobs(rng, 3000, 10, 10, 20, 0.003),
    "turning_plane": _turning_plane,
    "one_rule": _one_rule,
}


def _small_mnist(data: Path, rng) -> Rows:
    """1,500 digits at 14 by 14 pixels."""
    table = pl.read_parquet(data / "clean" / "mnist.parquet", n_rows=1500)
    pixels = table.drop("label").to_numpy().reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
    return pixels.reshape(-1, 196), table["label"].to_numpy()


_MADE_UNSEEN: dict[str, Callable[[Path, np.random.Generator], Rows]] = {
    "wine": lambda data, rng: _shuffled(*datasets.load_wine(return_X_y=True), rng),
    "leaves": lambda data, rng: _shuffled(*_table(data / "realnoise" / "leaves.parquet"), rng),
    "small_mnist": _small_mnist,
}
# The defaults were chosen with REAL and MADE in view, and never with these.
UNSEEN = ("nyc_flights", "adult", *_MADE_UNSEEN)
