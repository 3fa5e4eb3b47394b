"""Runs MOA's learners for `peers.py`, in an environment that has capymoa.

Each line of standard input is a JSON job; its predictions go to the file that the job names.
"""

import json
import sys

import numpy as np
from capymoa import classifier
from capymoa.core import LabeledInstance
from capymoa.stream import Schema

LEARNERS = {
    "arf": lambda schema: classifier.AdaptiveRandomForestClassifier(schema, ensemble_size=30),
    "srp": lambda schema: classifier.StreamingRandomPatches(schema, ensemble_size=30),
    "sam_knn": classifier.SAMkNN,
    "sam_knn_scaled": classifier.SAMkNN,
    "knn": lambda schema: classifier.KNN(schema, k=10),
    "hoeffding": classifier.HoeffdingTree,
}


def predictions(learner: str, features, labels, categorical, delay: int) -> np.ndarray:
    if learner.endswith("_scaled"):  # SAM-kNN does not scale its inputs
        features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-12)
        categorical = []
    names = [f"x{i}" for i in range(features.shape[1])]
    levels = {names[i]: [str(v) for v in range(int(features[:, i].max()) + 1)] for i in categorical}
    levels["class"] = [str(k) for k in range(labels.max() + 1)]
    schema = Schema.from_custom(features=[*names, "class"], target="class", categories=levels)
    model = LEARNERS[learner](schema)
    predicted, waiting = np.empty(len(labels), np.int64), {}
    for row, (x, label) in enumerate(zip(features, labels, strict=True)):
        waiting[row] = LabeledInstance.from_array(schema, x, int(label))
        guess = model.predict(waiting[row])
        predicted[row] = -1 if guess is None else guess
        if row >= delay:
            model.train(waiting.pop(row - delay))
    return predicted


if __name__ == "__main__":
    for line in sys.stdin:
        job = json.loads(line)
        with np.load(job["inputs"]) as arrays:
            np.save(job["output"], predictions(job["learner"], delay=job["delay"], **arrays))
        print("done", flush=True)
