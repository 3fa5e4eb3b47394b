"""The peers' errors. They are seeded and slow, so each is recorded when first measured."""

import csv
import json
import subprocess
import tempfile
from collections import deque
from functools import cached_property
from pathlib import Path

import numpy as np
from river import forest
from streams import Stream

RECORD = Path(__file__).parent / "recorded" / "peer_errors.csv"
MOA = ("moa_arf", "moa_srp", "moa_sam_knn", "moa_sam_knn_scaled", "moa_knn", "moa_hoeffding")
STANDARD = ("river_arf", *MOA)
RECENT_LABELS = 3


def river_forest(stream: Stream) -> tuple[forest.ARFClassifier, list[dict]]:
    """River's 30-tree forest, and the stream's rows as it takes them.

    Categories stay codes: `nominal_attributes` makes the forest over ten times slower.
    """
    names = stream.table.columns
    rows = [dict(zip(names, row, strict=True)) for row in stream.numbers().tolist()]
    return forest.ARFClassifier(n_models=30, seed=0), rows


def predict_then_learn(model, rows, labels, delay: int = 0, recent_labels: int = 0) -> np.ndarray:
    """Any River-style model's predictions, when each label comes `delay` rows late."""
    predicted, waiting = [], deque()
    recent = deque([-1] * recent_labels, maxlen=recent_labels)
    for x, label in zip(rows, labels.tolist(), strict=True):
        if recent_labels:
            x = x | {f"label-{lag}": value for lag, value in enumerate(recent)}
        guess = model.predict_one(x)
        predicted.append(-1 if guess is None else guess)
        waiting.append((x, label))
        if len(waiting) > delay:
            recent.appendleft(waiting[0][1])
            model.learn_one(*waiting.popleft())
    return np.array(predicted)


class Peers:
    def __init__(self, moa_python: str | None = None, river_again: bool = False) -> None:
        self.moa_python, self.river_again = moa_python, river_again
        with RECORD.open(newline="") as file:
            self.errors = {tuple(row[:-1]): float(row[-1]) for row in list(csv.reader(file))[1:]}

    def error(self, peer: str, stream: Stream, noise: str, seed: int, delay: int = 0) -> float:
        labels = stream.labels(noise, seed)
        key = tuple(map(str, (stream.name, noise, seed, delay, peer, stream.fingerprint(labels))))
        if key not in self.errors or (self.river_again and peer.startswith("river")):
            predicted = self._predictions(peer, stream, labels, delay)
            error = round(float(np.mean(predicted != stream.truth)), 5)
            if error != self.errors.get(key):
                with RECORD.open("a", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerow([*key, error])
            self.errors[key] = error
        return self.errors[key]

    def _predictions(self, peer: str, stream: Stream, labels, delay: int) -> np.ndarray:
        if peer.startswith("river"):
            recent_labels = RECENT_LABELS if peer == "river_arf_recent_labels" else 0
            return predict_then_learn(*river_forest(stream), labels, delay, recent_labels)
        with tempfile.TemporaryDirectory() as folder:
            job = {"inputs": f"{folder}/in.npz", "output": f"{folder}/out.npy", "delay": delay}
            categorical = np.array(stream.categorical, int)
            np.savez(
                job["inputs"], features=stream.numbers(), labels=labels, categorical=categorical
            )
            job["learner"] = peer.removeprefix("moa_")
            print(json.dumps(job), file=self._moa.stdin, flush=True)
            if "done\n" not in self._moa.stdout:
                raise SystemExit(f"MOA failed on {stream.name}")
            return np.load(job["output"])

    @cached_property
    def _moa(self) -> subprocess.Popen:
        if self.moa_python is None:
            raise SystemExit("No recorded MOA error fits these rows: pass --moa-python.")
        command = [self.moa_python, Path(__file__).with_name("moa_worker.py")]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
