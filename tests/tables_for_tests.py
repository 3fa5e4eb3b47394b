"""Small seeded tables, and a way to run the command."""

import numpy as np
import polars as pl
from click.testing import CliRunner

from labelsieve.cli import main
from labelsieve.noise import even_matrix, flip_labels

TOPICS = {
    "billing": "invoice charge refund payment card receipt",
    "shipping": "parcel courier delivery tracking late address",
    "technical": "crash login error password freeze update",
}


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def blobs(rows=600, classes=3, apart=5.0, seed=0, shares=None):
    """Features, and true classes in no order. The classes' centres are `apart` deviations apart."""
    random = np.random.default_rng(100 + seed)
    truth = random.choice(classes, rows, p=shares)
    centres = np.eye(classes, classes + 2) * apart / 2**0.5
    return centres[truth] + random.normal(size=(rows, classes + 2)), truth


def noisy(truth, rate=0.2, seed=0):
    return flip_labels(truth, even_matrix(truth.max() + 1, rate), seed)


def rare_fraud(rows=6000, seed=0):
    """Features, true classes and labels. 0.7% of the rows are fraud, a fifth of it missed."""
    random = np.random.default_rng(500 + seed)
    truth, X = (random.random(rows) < 0.007).astype(int), random.normal(size=(rows, 6))
    X[:, :3] += 1.6 * truth[:, None]
    return X, truth, truth ^ (random.random(rows) < np.where(truth, 0.2, 0.001))


def texts(truth, seed=0):
    random, topics = np.random.default_rng(200 + seed), [t.split() for t in TOPICS.values()]
    fillers = ["please", "help", "today", "my", "the", "again", "thanks", "urgent", "still", "now"]
    return [" ".join([*random.choice(topics[k], 3), *random.choice(fillers, 4)]) for k in truth]


def tickets(rows=400, seed=0):
    """A mixed table with ids, gaps and 15% wrong labels, and its true classes."""
    features, truth = blobs(rows, apart=2, seed=seed)
    random, names = np.random.default_rng(300 + seed), np.array(list(TOPICS))
    table = pl.DataFrame(
        {
            "ticket": [f"{number:06}" for number in random.permutation(rows)],
            "amount": np.where(random.random(rows) < 0.1, np.nan, features[:, 0].round(2)),
            "age": features[:, 1].round(2),
            "channel": random.choice(["email", "chat", "phone"], rows),
            "note": texts(truth, seed),
            "label": names[noisy(truth, 0.15, 400 + seed)],
        },
        nan_to_null=True,
    )
    return table, names[truth]
