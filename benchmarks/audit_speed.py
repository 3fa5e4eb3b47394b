"""The time and memory of an audit and of the classifier, beside cleanlab's. Both use every core."""

import tempfile
import time
from pathlib import Path

import cleanlab_peer
import numpy as np
import polars as pl
from cleanlab import filter
from labelled import load
from processes import LABELSIEVE, measure
from sklearn.metrics import average_precision_score
from tables import geometric_mean, parser_for, print_table

import labelsieve as ls

SMALL = ("adult", "letter", "pendigits", "satimage", "mnist", "nsl_kdd")
LARGE = ("covertype", "wsn_ds", "google_jobs", "nyc_flights")
NOISE = "even20"


def timed(work, *arguments, repeats: int = 1):
    """The least seconds, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def peer_model(name: str):
    model = cleanlab_peer.MODELS[name]()
    return model.set_params(n_jobs=-1) if name == "forest" else model


def peer_audit(name: str, numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    proba = cleanlab_peer.out_of_sample(peer_model(name), numbers, labels)
    filter.find_label_issues(labels, proba, n_jobs=1)
    return proba


def audits(data: Path) -> None:
    def lines(names, size: int):
        ratios = []
        for rows in (load(name, data, size) for name in names):
            labels, peers = rows.labels(NOISE, 0), []
            wrong = labels != rows.truth
            ours, found = timed(ls.audit, rows.table, labels, repeats=2)
            for name in ("forest", "boosting"):
                seconds, proba = timed(peer_audit, name, rows.numbers(), labels)
                peers.append(
                    (cleanlab_peer.findings(labels, proba, wrong)["precision"], name, seconds)
                )
            precision, name, seconds = max(peers)
            ratios.append(seconds / ours)
            own = average_precision_score(wrong, np.nan_to_num(found.p_wrong))
            cells = f"{ours:.2f}", f"{seconds:.2f} ({name})", f"{ratios[-1]:.1f}×"
            yield rows.name, *cells, f"{own:.3f} / {precision:.3f}"
        yield "Geometric mean", "", "", f"**{geometric_mean(ratios):.1f}×**", ""

    header = ["Table", "Ours, s", "cleanlab, s", "Speed", "Average precision: ours / its"]
    for names, size in ((SMALL, 5000), (LARGE, 100_000)):
        print_table(f"`ls.audit` on {size:,} rows", header, lines(names, size))


def commands(data: Path) -> None:
    covertype = pl.read_parquet(data / "streams" / "covertype.parquet")
    reviews = pl.read_parquet(data / "clean" / "imdb.parquet")
    tables = {
        "covertype, 1,000 rows": covertype.sample(1000, seed=0),
        "covertype, its first tenth": covertype[: len(covertype) // 10],
        "covertype, a tenth at random": covertype.sample(
            len(covertype) // 10, seed=0, shuffle=True
        ),
        "covertype, all 581,012": covertype,
        "covertype, all, shuffled": covertype.sample(fraction=1, seed=0, shuffle=True),
        "imdb, 50,000 reviews": reviews,
    }

    def line(name: str):
        with tempfile.TemporaryDirectory() as folder:
            table, model = f"{folder}/table.parquet", f"{folder}/model"
            tables[name].write_parquet(table)
            for arguments in (
                ["audit", table, "--label", "label", "--out", folder],
                ["train", table, "--label", "label", "--out", model],
                ["predict", model, table, "--out", f"{folder}/rows.csv"],
            ):
                yield "{:.1f} s, {:,.0f} MB".format(*measure([*LABELSIEVE, *arguments]))

    lines = ([name, *line(name)] for name in tables)
    print_table(
        "Whole commands: time and peak memory", ["Table", "audit", "train", "predict"], lines
    )


def reopening(data: Path) -> None:
    """With 100 answers in the folder, so that the ranking is learned again."""

    def line(name: str, suffix: str):
        rows = load(name, data, 100_000)
        with tempfile.TemporaryDirectory() as folder:
            table, out = f"{folder}/table.{suffix}", f"{folder}/audit"
            frame = rows.table.with_columns(label=rows.labels(NOISE, 0))
            getattr(frame, f"write_{suffix}")(table)
            audit = measure([*LABELSIEVE, "audit", table, "--label", "label", "--out", out])[0]
            found = ls.Audit.load(out)
            found.answer(asked := found.next_rows(100), rows.truth[asked])
            found.save(out)
            clean = ["clean", out, "--suspects", "relabel", "--out", f"{folder}/clean.{suffix}"]
            others = [
                measure([*LABELSIEVE, *words])[0] for words in (["review", out, "--json"], clean)
            ]
        return name, suffix, f"{audit:.1f} s", *(f"{s:.2f} s, {s / audit:.2f}" for s in others)

    lines = (line(name, suffix) for name in LARGE for suffix in ("csv", "parquet"))
    header = ["Table", "Format", "audit", "review --json", "clean"]
    print_table(
        "Whole commands on 100,000 rows, and their share of the audit's time", header, lines
    )


def classifier(data: Path) -> None:
    def line(name: str):
        rows = load(name, data, 5000)
        labels, numbers = rows.labels(NOISE, 0), rows.numbers()
        models = [(ls.RobustClassifier(), rows.table)]
        models += [(peer_model(kind), numbers) for kind in ("forest", "boosting")]
        seconds = [
            [
                timed(model.fit, X, labels)[0],
                timed(model.predict_proba, X, repeats=2)[0],
                timed(model.predict_proba, X[:1], repeats=20)[0],
            ]
            for model, X in models
        ]
        return name, *(
            " / ".join(f"{1000 * s:,.1f}" for s in step) for step in np.transpose(seconds)
        )

    title = "Milliseconds on 5,000 rows: RobustClassifier / a plain forest / plain boosting"
    header = ["Table", "Fit", "Predict all", "Predict one row"]
    print_table(title, header, map(line, ("adult", "letter")))


TABLES_PRINTED = {table.__name__: table for table in (audits, commands, reopening, classifier)}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES_PRINTED).parse_args()
    warm = load("iris", arguments.data)
    ls.RobustClassifier().fit(warm.table, warm.truth).predict(warm.table)  # loads the kernels
    for name in arguments.only:
        TABLES_PRINTED[name](arguments.data)
