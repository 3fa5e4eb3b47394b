"""Fits the forecast of whether filtering helps, and tests it on tables that it has not seen."""

import json
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
from labelled import TABLES, UNSEEN, load
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from tables import parser_for, print_table

import labelsieve as ls
from labelsieve.studies import forecast as _forecast

SOURCES = (*TABLES, *UNSEEN, "electricity", "covertype", "google_jobs", "nyc_flights")
SOURCES += ("music_genre", "income94", "leaves")
PAIRS = (("1nn", "enn"), ("c45", "ipf"))
NOISES = (
    "even:0",
    "even:0",
    "even:0",
    "even:0.03",
    "even:0.08",
    "even:0.2",
    "pair:0.15",
    "uniform-cells:0.1",
)
VARIANTS = 3


def cases(name: str, data: Path) -> Iterator[tuple[np.ndarray, list[float]]]:
    """Some classes, rows and noise of a table. The gain is measured on the labels as they stand."""
    table, random = load(name, data, 6000), np.random.default_rng(0)
    common = np.flatnonzero(np.bincount(table.truth) >= 30)
    for seed, noise in enumerate(NOISES * VARIANTS):
        classes = random.choice(common, random.integers(2, len(common) + 1), replace=False)
        rows = random.permutation(np.flatnonzero(np.isin(table.truth, classes)))
        rows = rows[: random.choice([300, 600, 1500])]
        if np.sum(np.bincount(table.truth[rows]) > 4) < 2:
            continue
        noisy = ls.noise.corrupt(table.table[rows], table.truth[rows], noise, seed)
        settings = {"noise": "even", "levels": [0], "n_jobs": 1, "seed": seed}
        found = [
            ls.stress(noisy.X, noisy.y, model, filters=chosen, **settings)
            for model, chosen in PAIRS
        ]
        gains = [one.table.filter(measure="gain")["mean"].item() for one in found]
        yield _forecast.terms_of(found[0].complexity), gains


def main(data: Path, write: bool) -> None:
    by_source = joblib.Parallel(-1)(
        joblib.delayed(lambda n: list(cases(n, data)))(n) for n in SOURCES
    )
    sources = np.repeat(np.arange(len(SOURCES)), list(map(len, by_source)))
    terms, gains = map(np.array, zip(*(case for some in by_source for case in some), strict=True))
    model, fitted, rows = LogisticRegression(C=30, max_iter=1000), [], []
    for (name, chosen), gain in zip(PAIRS, gains.T, strict=True):
        helps = gain >= _forecast.HELP
        chances = cross_val_predict(
            model, terms, helps, groups=sources, cv=LeaveOneGroupOut(), method="predict_proba"
        )[:, 1]
        record = np.mean((chances > 0.5) == helps)
        model.fit(terms, helps)
        weights = {
            "weights": model.coef_[0].round(4).tolist(),
            "bias": round(model.intercept_[0], 4),
        }
        fitted.append({"model": name, "filter": chosen, "record": round(record, 3), **weights})
        shares = (f"{share:.0%}" for share in (helps.mean(), record))
        points = (f"{100 * np.mean(gain * when):+.2f}" for when in (1, chances > 0.5, gain > 0))
        rows.append(
            [f"{chosen} before {name}", *shares, f"{roc_auc_score(helps, chances):.2f}", *points]
        )
    header = [
        "Forecast",
        "It helps in",
        "Forecast is right",
        "AUC",
        "Points gained: always",
        "By the forecast",
        "In hindsight",
    ]
    print_table(
        f"{len(terms)} cases from {len(SOURCES)} tables, each left out in turn", header, rows
    )
    if write:
        Path(_forecast.__file__).with_name("forecast.json").write_text(
            json.dumps(fitted, indent=1) + "\n"
        )


if __name__ == "__main__":
    parser = parser_for(__doc__, ())
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    arguments = parser.parse_args()
    main(arguments.data, arguments.write)
