"""The audit and RobustClassifier against cleanlab with its best model for each case.

These are planted errors, but for the images. `real.py` has the real ones.
"""

from functools import cache
from pathlib import Path

import cleanlab_peer
import numpy as np
from labelled import TABLES, UNSEEN, Labelled, load
from sklearn import metrics
from tables import geometric_mean, parser_for, print_table

import labelsieve as ls
from labelsieve.noise import even_matrix, flip_labels

# A small table may be ranked perfectly, and a ratio of 0 would make the mean 0.
_LEAST_RATIO = 0.05

NOISES = ("even20", "pair30", "feature20")


@cache
def audits(name: str, data: Path, noise: str) -> list[tuple[np.ndarray, np.ndarray, object]]:
    """For each seed: the labels, which are wrong, and their audit."""
    rows, found = load(name, data), []
    for seed in rows.seeds:
        labels = rows.labels(noise, seed)
        wrong = labels != rows.truth[: rows.known]
        found.append((labels, wrong, ls.audit(rows.table[: rows.known], labels)))
    return found


def precision(runs) -> float:
    return np.mean(
        [metrics.average_precision_score(w, np.nan_to_num(a.p_wrong)) for _, w, a in runs]
    )


def precision_with_our_proba(runs) -> float:
    return np.mean([cleanlab_peer.findings(y, a.proba, w)["precision"] for y, w, a in runs])


def best(rows: Labelled, noise: str, figure: str, choose=max) -> float:
    return choose(cleanlab_peer.figures(rows, noise)[figure].values())


def ranking(data: Path, names) -> None:
    def lines():
        ratios = []
        for name in names:
            cells, ratio = [], []
            for noise in NOISES:
                runs, peer = audits(name, data, noise), best(load(name, data), noise, "precision")
                ours, helped = precision(runs), precision_with_our_proba(runs)
                cells.append(f"{ours:.4f} / {helped:.4f} / {peer:.4f}")
                ratio.append([max((1 - ap) / (1 - peer), _LEAST_RATIO) for ap in (ours, helped)])
            ratios.append(ratio)
            yield name, *cells
        means = [[geometric_mean(np.array(ratios)[:, i, j]) for j in (0, 1)] for i in range(3)]
        yield "1 − AP over the peer's", *(f"**{a:.2f}** / {b:.2f} / 1" for a, b in means)

    title = "Average precision: ours / cleanlab given our probabilities / cleanlab's best"
    print_table(title, ["Table", *NOISES], lines())


def flags(data: Path, names) -> None:
    def line(name: str):
        rows = load(name, data)
        clean = np.mean([found.flagged.mean() for _, _, found in audits(name, data, "clean")])
        yield from (name, f"{clean:.2%} / {best(rows, 'clean', 'flagged', min):.2%}")
        for noise in NOISES:
            f1 = np.mean([metrics.f1_score(w, a.flagged) for _, w, a in audits(name, data, noise)])
            yield f"{f1:.3f} / {best(rows, noise, 'f1'):.3f}"

    header = ["Table", "Flagged, no noise", *(f"F1, {noise}" for noise in NOISES)]
    print_table("Flags: ours / cleanlab's best", header, map(list, map(line, names)))


def calibration(data: Path, names) -> None:
    def gap(name: str, noise: str) -> str:
        gaps = [np.nanmean(a.p_wrong) - w.mean() for _, w, a in audits(name, data, noise)]
        return f"{100 * np.mean(gaps):+.1f}"

    lines = ([name, *(gap(name, noise) for noise in NOISES)] for name in names)
    print_table("Mean p_wrong less the planted rate, in points", ["Table", *NOISES], lines)

    def deciles(noise: str):
        runs = [run for name in names for run in audits(name, data, noise)]
        wrong, said = (
            np.concatenate(part) for part in zip(*((w, a.p_wrong) for _, w, a in runs), strict=True)
        )
        tenths = np.digitize(said, np.arange(1, 10) / 10)
        cells = (
            f"{said[tenths == i].mean():.0%} / {wrong[tenths == i].mean():.0%}" for i in range(10)
        )
        return noise, *cells

    header = ["Noise", *(f"{i / 10:.1f}–" for i in range(10))]
    print_table("By p_wrong, all rows pooled: said / really wrong", header, map(deciles, NOISES))


def images(data: Path, names) -> None:
    runs = audits("cifar10n", data, "real")
    peer = best(load("cifar10n", data), "real", "precision")
    cells = [f"{value:.3f}" for value in (precision(runs), precision_with_our_proba(runs), peer)]
    header = ["Set", "Ours", "cleanlab, our probabilities", "cleanlab's best"]
    print_table("Average precision on real errors in images", header, [["cifar10n", *cells]])


def small(data: Path, names) -> None:
    def blobs(rows: int, centres: list[list[float]], rate: float, seed: int):
        random = np.random.default_rng(seed)
        truth = random.integers(len(centres), size=rows)
        table = np.pad(centres, ((0, 0), (0, 4)))[truth] + random.normal(size=(rows, 6))
        return table, flip_labels(truth, even_matrix(len(centres), rate), seed), truth

    def spread(table: np.ndarray, labels: np.ndarray) -> float:
        return np.ptp([ls.audit(table, labels, seed=seed).flagged.mean() for seed in range(10)])

    def f1(table: np.ndarray, labels: np.ndarray, truth: np.ndarray) -> float:
        return metrics.f1_score(labels != truth, ls.audit(table, labels).flagged)

    tables = [blobs(300, [[0, 0], [3, 0]], 0.2, seed)[:2] for seed in range(3)]
    tables.append(blobs(300, [[0, 0], [3, 0], [0, 3]], 0.2, 0)[:2])
    for rows in (load(name, data) for name in ("breast_cancer", "digits", "adult")):
        tables.append((rows.table[:300], rows.labels("even20", 0)[:300]))
    distinct = [f1(*blobs(300, [[0, 0], [5, 0]], 0.3, seed)) for seed in range(20)]
    overlapping = [
        ls.audit(*blobs(2000, [[0, 0], [apart, 0], [0, 6]], 0, seed)[:2]).flagged.mean()
        for apart in (0, 0.5, 1, 2)
        for seed in range(5)
    ]
    lines = [
        ("Range of the share flagged over ten seeds, 20% even", [spread(*one) for one in tables]),
        ("Worst F1 of 20 tables of two distinct classes, 30% even", [min(distinct)]),
        ("Most flagged of 20 clean tables, two of three classes overlapping", [max(overlapping)]),
    ]
    cells = ([name, ", ".join(f"{x:.3f}" for x in found)] for name, found in lines)
    print_table("Small or overlapping tables", ["What", "Measured"], cells)


def classifier(data: Path, names) -> None:
    noises = ("clean", "even30", "pair30")

    def error(rows: Labelled, noise: str, seed: int) -> float:
        model = ls.RobustClassifier().fit(rows.table[: rows.known], rows.labels(noise, seed))
        return np.mean(model.predict(rows.table[rows.known :]) != rows.truth[rows.known :])

    def lines():
        errors = []
        for rows in (load(name, data) for name in names):
            ours = [np.mean([error(rows, noise, seed) for seed in rows.seeds]) for noise in noises]
            peers = [
                min(best(rows, noise, figure, min) for figure in ("error", "error_cleaned"))
                for noise in noises
            ]
            peers[0] = best(rows, "clean", "error", min)
            errors.append([ours, peers])
            yield (
                rows.name,
                *(f"{100 * a:.1f} / {100 * b:.1f}" for a, b in zip(ours, peers, strict=True)),
            )
        excess = 100 * (np.sum(errors, axis=0) - np.sum(errors, axis=0)[1, 0])
        yield "Sum above the best on clean labels", *(f"**{a:.1f}** / {b:.1f}" for a, b in excess.T)

    title = "Test error in %: ours / the best model, plain or in CleanLearning"
    print_table(title, ["Table", *noises], lines())


TABLES_PRINTED = {
    table.__name__: table for table in (ranking, flags, calibration, small, images, classifier)
}

if __name__ == "__main__":
    parser = parser_for(__doc__, TABLES_PRINTED)
    parser.add_argument("--unseen", action="store_true", help="tables that nothing was tuned on")
    arguments = parser.parse_args()
    for name in arguments.only:
        TABLES_PRINTED[name](arguments.data, UNSEEN if arguments.unseen else TABLES)
