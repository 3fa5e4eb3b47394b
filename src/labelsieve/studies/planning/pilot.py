"""The pilot, and one run on it: buy labels of some quality for some of its rows, fit, predict."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.annotations import Annotations
from labelsieve.errors import InputError
from labelsieve.io import Table, rows_of
from labelsieve.noise import corrupt
from labelsieve.review.auditing import audit
from labelsieve.studies.planning.crowd import Crowd
from labelsieve.studies.planning.curves import signal
from labelsieve.studies.running import Measures
from labelsieve.studies.study import Study, blaming
from labelsieve.studies.table_runs import fitted, predictions, table_model


@dataclass(frozen=True)
class Pilot:
    study: Study  # its labels are the best that there are
    noise: float  # the share of them that is wrong
    crowd: Crowd | None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        use: Any,
        noise: float,
        votes: Any,
        trusted: bool,
        seed: int,
    ) -> tuple[Self, list[str]]:
        if votes is None:
            study, notes = Study.of(X, y, groups, use)
            if not 0 <= noise < 1 - 1 / len(study.classes):
                raise InputError(
                    f"With a pilot's noise of {noise:g}, its labels would say nothing."
                )
            return cls(study, noise, None), notes
        if noise:
            raise InputError("The pilot's noise is measured from its votes, so give only those.")
        if trusted and y is None:
            raise InputError("There are no labels to trust. Name their column.")
        annotations = Annotations.of(votes, y, Table(X).height, seed)
        # A trusted label that stands in for a row's missing votes would flatter the crowd.
        is_voted = annotations.has_votes() if trusted else True
        best = annotations.targets if trusted else annotations.first_labels(seed)
        given = np.where(is_voted, best.recoded(annotations.targets.classes), -1)
        classes = np.array([*annotations.targets.classes, None], object)
        study, notes = Study.of(X, classes[given].tolist(), groups, use)
        if len(study.classes) < len(annotations.targets.classes):
            raise InputError("Some class has votes, but is no row's label. Remove those votes.")
        crowd = Crowd.of(annotations.votes.of_rows(given >= 0), study.truth if trusted else None)
        if crowd.most_votes < 2 and not trusted:
            raise InputError(
                "Most rows have one vote, which cannot show how often votes are wrong."
            )
        return cls(study, 0.0 if trusted else crowd.vote_noise(crowd.most_votes), crowd), notes

    def true_error(self, error: Any) -> Any:
        """From the error against the pilot's labels, if theirs are independent of the model's."""
        return (error - self.noise) / signal(self.noise, len(self.study.classes))


class Labelling(NamedTuple):
    """How the rows of a run are labelled."""

    kind: str  # as a tier's; "own" is the pilot's labels
    noise: float
    votes: int = 1  # for "measured"
    checked: float = 0.0  # the share of the rows, the most suspect, that get the pilot's labels


class PilotSetting(NamedTuple):
    test_rows: NDArray[np.intp]
    share: float  # of the other rows
    labelling: Labelling
    seed: int


def pilot_runs(
    pilot: Pilot, setting: PilotSetting, models: list[tuple[str, Any]]
) -> list[Measures]:
    """Smaller sizes are stratified parts of larger ones, with the same wrong labels."""
    study, random, how = pilot.study, np.random.default_rng(setting.seed), setting.labelling
    rows = random.permutation(np.setdiff1d(np.arange(len(study)), setting.test_rows))
    own = labels = study.truth[rows]
    if how.kind == "measured" and pilot.crowd is not None:
        labels = pilot.crowd.drawn(rows, how.votes, random)
    elif how.kind != "own":
        classes = len(study.classes)
        added = (1 - signal(how.noise, classes) / signal(pilot.noise, classes)) * (1 - 1 / classes)
        X = rows_of(study.X, rows) if how.kind == "confusable" else None
        labels = corrupt(X, own, f"{how.kind}:{max(added, 0)},exact", setting.seed).y
    order, sizes = np.argsort(own, kind="stable"), np.bincount(own)
    places = (order.argsort() - (np.cumsum(sizes) - sizes)[own] + 0.5) / sizes[own]
    kept = np.sort(np.argsort(places, kind="stable")[: round(setting.share * len(rows))])
    X, own, labels = rows_of(study.X, rows[kept]), own[kept], np.array(labels[kept])
    wrong = np.sum(labels != own)
    if how.checked:
        suspects = audit(X, labels, seed=setting.seed).ranking()[: round(how.checked * len(own))]
        labels[suspects] = own[suspects]
    shared = {"found": 1 - np.sum(labels != own) / max(1, wrong)}
    new, runs = rows_of(study.X, setting.test_rows), []
    for name, model in models:
        with blaming(f"The model {name}"):
            model = fitted(table_model(model, X, setting.seed), X, study.classes[labels])
            runs.append(shared | {"predicted": study.codes(predictions(model, new)).tolist()})
    return runs
