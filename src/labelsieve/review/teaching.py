"""What a model should learn from, once some rows have been checked."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.answers import NONE_OF_THESE, UNANSWERED
from labelsieve.detect.detector import Judgement
from labelsieve.detect.findings import Findings
from labelsieve.errors import InputError
from labelsieve.io import NO_LABEL, Targets
from labelsieve.review.folder import Manifest
from labelsieve.review.queue import Queue

if TYPE_CHECKING:
    from labelsieve.models.robust import RobustClassifier

Mask = NDArray[np.bool_]


class Lesson(NamedTuple):
    labels: Integers
    trusted: Mask
    original: Integers  # the labels before the review, whose errors still count as noise
    chances: NDArray[np.float64] | None = None  # row, true class; None if only labels are known

    def learned(self, findings: Findings, seed: int) -> tuple[Judgement, Targets]:
        """By the audit's own features and folds. A class with no row left is left out."""
        if findings.detector is None:
            raise InputError("This audit did not use features, so it has nothing to learn from.")
        if len(kept := np.unique(self.labels[self.labels != NO_LABEL])) < 2:
            raise InputError("The answers leave one class, so no model can be learned.")
        places = np.full(len(findings.classes) + 1, NO_LABEL, np.int32)
        places[kept] = np.arange(len(kept))
        targets = Targets(findings.classes[kept], places[self.labels])
        if self.chances is None:
            return findings.detector.refitted(targets, seed), targets
        chances = self.chances[:, kept] + 1e-12
        chances /= chances.sum(axis=1, keepdims=True)
        return findings.detector.taught(targets, chances, places[self.original], seed), targets


def lesson_of(queue: Queue, hidden: Mask | None = None) -> Lesson:
    """The answers, and what they show of the other rows. Those to `hidden` rows play no part."""
    first, answers = queue.findings.verdicts, queue.answers
    if hidden is not None:
        answers = np.where(hidden, UNANSWERED, answers).astype(np.int32)
    ranking = (
        queue.ranking if np.array_equal(answers, queue.ranking.answers) else queue.ranked(answers)
    )
    chances, known = ranking.chances.copy(), np.flatnonzero(answers >= 0)
    chances[known] = np.eye(chances.shape[1])[answers[known]]
    likeliest, has_votes = chances.argmax(axis=1), queue.findings.annotations is not None
    labels = first.suggested if has_votes else first.given
    # For a model that takes no chances. A row that the audit alone doubts keeps its label: such a
    # model allows for that noise by itself, and would grow too sure on its own corrections.
    is_overturned = (likeliest != first.posterior.argmax(axis=1)) & (labels != NO_LABEL)
    labels = np.where(is_overturned, likeliest, labels)
    labels = np.select([answers >= 0, answers == NONE_OF_THESE], [answers, NO_LABEL], labels)
    knows_more = len(known) or has_votes or queue.is_trusted.any()
    return Lesson(
        labels.astype(np.int32), answers >= 0, first.given, chances if knows_more else None
    )


def fitted_classifier(
    findings: Findings, manifest: Manifest, lesson: Lesson
) -> tuple["RobustClassifier", Judgement]:
    from labelsieve.models.robust import RobustClassifier  # scikit-learn is slow to import

    source, (judgement, targets) = manifest.source, lesson.learned(findings, manifest.seed)
    model = RobustClassifier(
        use=list(source.use),
        embed=list(source.embed),
        images=source.images,
        random_state=manifest.seed,
    )
    return model.fitted_by(judgement, targets), judgement
