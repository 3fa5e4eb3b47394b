"""Train a model on a file, or on an audit and its answers."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from labelsieve.detect.answers import UNANSWERED
from labelsieve.detect.detector import Judgement
from labelsieve.detect.verdicts import notes_on
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.labelled import read_labelled, screened
from labelsieve.io import NO_LABEL, Matching, ReadOptions, Targets, guarding, loose_name
from labelsieve.io.source import TableSource
from labelsieve.models.robust import RobustClassifier
from labelsieve.models.storage import MODEL_FILE
from labelsieve.review import folder as stored
from labelsieve.review import following
from labelsieve.review.audit import Audit
from labelsieve.review.teaching import Lesson, fitted_classifier, lesson_of
from labelsieve.training.answers import AnsweredTable, Codes, Gain, Mask, as_audited, measured_gain


@dataclass(frozen=True)
class TrainingSummary:
    """Accuracies are of rows that the model did not see, and no model cleaned their labels."""

    rows: int
    labelled: int
    flagged: int | None  # None for a model that judges no label
    classes: list[str]
    columns: list[str]
    accuracy_given: float
    accuracy_of_guessing: float
    accuracy_estimated: float | None  # with answers, only as rows checked at random show it
    trusted: int
    gain: Gain | None  # None without answers, or with too few that were checked at random
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def train(
    source: str | Path | None = None,
    label: str | None = None,
    *,
    out: str | Path,
    model: Any = "robust",
    tune: int = 0,
    answers: str | Path | None = None,
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_note: Callable[[str], None] = lambda message: None,
    on_progress: Progress = lambda done, count: None,
) -> TrainingSummary:
    """Fit a `RobustClassifier` and save it: the Python form of `labelsieve train`.

    Parameters
    ----------
    source
        A table, or a folder or archive of images. With `answers` it may be left out.
    label
        The column of labels.
    out
        The model's file.
    model
        A name as for `named_model`, or an estimator. It is saved inside a `RobustClassifier`.
    tune
        So many trials of Optuna choose the model's settings.
    answers
        An audit's folder. Its answers are taken as true, and correct the rows like them.
    id
        The column that names each row. It is never a feature.
    group
        A column, such as the customer, whose rows do not vouch for each other.
    ignore
        Columns to leave out. They reach no file.
    use, embed, images
        As for `audit`.
    seed
        Fixes all random choices.
    labels
        `"loose"` takes `Billing` and `billing ` for one class, and `"exact"` for two. `"auto"` is
        loose, but stops where the features tell two spellings apart.
    options
        How to read the file.
    on_note, on_progress
        Called with each remark on the input, and with the items embedded so far and in all.

    Returns
    -------
    TrainingSummary

    Examples
    --------
    >>> import labelsieve as ls
    >>> import polars as pl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> pl.DataFrame(X).with_columns(species=y).write_csv("iris.csv")
    >>> ls.train("iris.csv", "species", out="iris.model").classes
    ['0', '1', '2']
    """
    if source is None and answers is None:
        raise InputError("Name a table to train on, or an audit's folder with --answers.")
    note, is_default = Notes(on_note), model == "robust" and not tune
    own = TableSource.of(
        "-" if source is None else source,
        label,
        id=id,
        group=group,
        ignore=ignore,
        use=use,
        embed=embed,
        images=images,
        labels=labels,
        options=options,
    )
    inputs: list[str | Path | None] = [*own.files]
    audit = None
    if answers is not None:
        audit = Audit.load(answers, on_note=note, on_progress=on_progress)
        inputs += stored.protected_files(Path(answers), audit.manifest.source)
        if np.all(audit.queue.answers == UNANSWERED):
            raise InputError(
                f"{str(answers)!r} holds no answers. Run `labelsieve review` on it first."
            )
    with guarding({Path(out): MODEL_FILE}, inputs):
        if audit is None:
            fitted, summary = _on_table(own, None, model, tune, seed, note, on_progress)
        else:
            audited = audit.manifest.source
            if source is None:
                own = replace(
                    own, path=audited.path, labels=audited.labels, options=audited.options
                )
            if is_default and _is_audited_table(audit, own, is_named=source is not None):
                fitted, summary = _on_audit(audit, seed, note)
            else:
                stored.table_source(audit.manifest, own.path if source else None)
                own = as_audited(own, audited, is_default, note)
                fitted, summary = _on_table(own, audit, model, tune, seed, note, on_progress)
        if fitted.estimator is not None:
            fitted.find_images_in("")  # a folder on this machine means nothing elsewhere
        fitted.save(out)
    return summary


def _is_audited_table(audit: Audit, source: TableSource, is_named: bool) -> bool:
    """Whether the audit's features are those that `source` would give, and its labels too."""
    audited, detector = audit.manifest.source, audit.findings.detector

    def adds_nothing(own: Sequence[str | None], its: Sequence[str | None]) -> bool:
        return {loose_name(name) for name in own if name} <= {loose_name(n or "") for n in its}

    if detector is None or not (
        all(adds_nothing([getattr(source, r)], [getattr(audited, r)]) for r in ("label", "group"))
        and all(
            adds_nothing(getattr(source, r), getattr(audited, r))
            for r in ("ignore", "use", "embed")
        )
        and adds_nothing([source.id], [audit.manifest.id_column])
    ):
        return False
    manifest = replace(audit.manifest, source=replace(audited, path=source.path))
    if not is_named or following.is_unchanged(manifest):
        return True
    # It may be the copy that `clean` wrote, which adds nothing to the audit and its answers.
    source = as_audited(source, audited, True, Notes())
    now = following.located(audit.manifest, audit.keys, audit.left_out, source)
    labels, given = now.labels_among(audit.findings.class_names)[now.rows], audit.verdicts.given
    return bool(
        len(now.keys) == len(given)
        and now.has_same_cells(audit.keys).all()
        and set(now.read.table.features.columns) == set(detector.prepared.preparer.inputs)
        and np.all(
            (labels == given)
            | (labels == lesson_of(audit.queue).labels)
            | (labels == audit.verdicts.suggested)
        )
    )


def _on_audit(audit: Audit, seed: int, note: Notes) -> tuple[RobustClassifier, TrainingSummary]:
    findings, manifest = audit.findings, replace(audit.manifest, seed=seed)
    if manifest.source.embed:
        note(f"As in the audit, the model uses --embed {' --embed '.join(manifest.source.embed)}.")

    def out_of_fold(lesson: Lesson | None, rows: Mask) -> Codes:
        if lesson is None:
            return findings.verdicts.proba[rows].argmax(axis=1).astype(np.int32)
        judgement, _ = lesson.learned(findings, seed)
        kept = np.unique(lesson.labels[lesson.labels != NO_LABEL])
        return kept[judgement.verdicts.proba[rows].argmax(axis=1)]

    gain = measured_gain(audit, findings.verdicts.given != NO_LABEL, out_of_fold, note)
    lesson = lesson_of(audit.queue)
    model, judgement = fitted_classifier(findings, manifest, lesson)
    original = pl.Series([*findings.classes.tolist(), None], strict=False).gather(lesson.original)
    accuracies = _accuracies(model, judgement, lesson.trusted, original)
    accuracies["accuracy_estimated"] = gain and gain.after
    return model, _summary(
        model, lesson.labels != NO_LABEL, lesson.trusted, judgement, accuracies, gain, note
    )


def _on_table(
    source: TableSource,
    audit: Audit | None,
    chosen: Any,
    tune: int,
    seed: int,
    note: Notes,
    progress: Progress,
) -> tuple[RobustClassifier, TrainingSummary]:
    table = read_labelled(source, note)
    answered = audit and AnsweredTable(audit, source, table, note)
    table = answered.table if answered else table
    settings: dict[str, Any] = {
        "use": list(source.use),
        "embed": list(source.embed),
        "random_state": seed,
    }
    if chosen == "robust" and not tune:
        model = RobustClassifier(images=table.images, **settings)
    else:
        from labelsieve.training import other_models  # slow to import

        table = screened(table, source.use, note)
        model = other_models.wrapped(chosen, tune, table, settings)
    labels, trusted, original, gain = table.classes, np.zeros(len(table.classes), bool), None, None
    if audit and answered:
        gain = answered.gain(model, table, note)
        labels, trusted, original = answered.taught(lesson_of(audit.queue))
    judgement = model.fit_and_judge(
        table.features, labels, table.groups, trusted, original, progress=progress
    )
    if judgement is None:
        accuracies = other_models.held_out_accuracies(model, table, table.classes, seed)
    else:
        accuracies = _accuracies(model, judgement, trusted, original)
    if audit:
        accuracies["accuracy_estimated"] = gain and gain.after
    return model, _summary(
        model, labels.is_not_null().to_numpy(), trusted, judgement, accuracies, gain, note
    )


def _accuracies(
    model: RobustClassifier, judgement: Judgement, trusted: Mask, original: pl.Series | None
) -> dict[str, Any]:
    """Against the answers and the labels as given, and not those that a review's model changed."""
    given = judgement.verdicts.given
    if original is not None:
        first = Targets(model.classes_, given).places_of(original)
        given = np.where(trusted | (given == NO_LABEL), given, first)
    return replace(judgement.verdicts, given=given).accuracies()


def _summary(
    model: RobustClassifier,
    is_labelled: Mask,
    trusted: Mask,
    judgement: Judgement | None,
    accuracies: dict[str, Any],
    gain: Gain | None,
    note: Notes,
) -> TrainingSummary:
    if judgement is not None:
        targets = Targets(model.classes_, judgement.verdicts.given)
        for message in notes_on(judgement.verdicts, targets, model.left_out_):
            note(message)
    return TrainingSummary(
        rows=len(is_labelled),
        labelled=int(is_labelled.sum()),
        flagged=None if judgement is None else int(judgement.verdicts.flagged.sum()),
        classes=list(map(str, model.classes_.tolist())),
        columns=model.columns_needed(),
        trusted=int(trusted.sum()),
        gain=gain,
        notes=note.all,
        **accuracies,
    )
