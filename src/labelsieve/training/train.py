"""Train a model on a file, or on an audit and its answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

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
from labelsieve.models.weights import check_class_weight
from labelsieve.review import folder as stored
from labelsieve.review import following
from labelsieve.review.audit import Audit
from labelsieve.review.inheriting import as_audited
from labelsieve.review.tables import named_in_polars
from labelsieve.review.teaching import Lesson, fitted_classifier, lesson_of
from labelsieve.training.answers import AnsweredTable, Codes, Gain, Mask, measured_gain
from labelsieve.training.class_weights import for_classes
from labelsieve.training.scoring import ClassScore, Predictions, as_first_given, likeliest


@dataclass(frozen=True)
class TrainingSummary:
    """Scores are of rows that the model did not see, and no model cleaned their labels."""

    rows: int
    labelled: int
    flagged: int | None  # None for a model that judges no label
    classes: list[str]
    columns: list[str]
    accuracy_given: float
    accuracy_of_guessing: float
    accuracy_estimated: float | None  # on the true classes, only if rows checked at random show it
    trusted: int
    gain: Gain | None  # None without answers, or with too few that were checked at random
    notes: list[str]
    by_class: list[ClassScore]  # in the order of `classes`
    is_weighted: bool  # whether the model, and so every score, has class weights

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Recipe(NamedTuple):
    model: Any
    tune: int
    class_weight: Any
    seed: int

    @property
    def is_default(self) -> bool:
        return self.model == "robust" and not self.tune


def train(
    source: str | Path | None = None,
    label: str | None = None,
    *,
    out: str | Path,
    model: Any = "robust",
    tune: int = 0,
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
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
    class_weight
        `"balanced"` makes every class matter equally, however rare. A dict gives classes their
        weights, and the others 1.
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
    check_class_weight(class_weight)
    note, recipe = Notes(on_note), _Recipe(model, tune, class_weight, seed)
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
            fitted, summary = _on_table(own, None, recipe, note, on_progress)
        else:
            audited = audit.manifest.source
            if source is None:
                own = replace(
                    own, path=audited.path, labels=audited.labels, options=audited.options
                )
            if recipe.is_default and _is_audited_table(audit, own, is_named=source is not None):
                fitted, summary = _on_audit(audit, class_weight, seed, note)
            else:
                stored.table_source(audit.manifest, own.path if source else None)
                own = as_audited(own, audited, recipe.is_default, note)
                fitted, summary = _on_table(own, audit, recipe, note, on_progress)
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


def _on_audit(
    audit: Audit, class_weight: Any, seed: int, note: Notes
) -> tuple[RobustClassifier, TrainingSummary]:
    findings, manifest = audit.findings, replace(audit.manifest, seed=seed)
    class_weight = for_classes(class_weight, findings.classes)
    if manifest.source.embed:
        note(f"As in the audit, the model uses --embed {' --embed '.join(manifest.source.embed)}.")

    def out_of_fold(lesson: Lesson | None, rows: Mask) -> Codes:
        if lesson is None:
            return likeliest(findings.verdicts, findings.classes, class_weight)[rows]
        judgement, targets = lesson.learned(findings, seed)
        guesses = likeliest(judgement.verdicts, targets.classes, class_weight)[rows]
        return replace(targets, given=guesses).recoded(findings.classes)

    gain = measured_gain(audit, findings.verdicts.given != NO_LABEL, out_of_fold, note)
    lesson = lesson_of(audit.queue)
    model, judgement = fitted_classifier(findings, manifest, lesson)
    model.weigh_classes(class_weight, judgement.verdicts)
    original = named_in_polars(findings.classes, lesson.original)
    taught = Targets(model.classes_, judgement.verdicts.given)
    labels = as_first_given(taught, lesson.trusted, original)
    predictions = Predictions.out_of_fold(model, judgement.verdicts, labels)
    summary = _summary(model, taught, lesson.trusted, judgement, predictions, gain, note)
    return model, replace(summary, flagged=int(audit.flagged.sum()))


def _on_table(
    source: TableSource, audit: Audit | None, recipe: _Recipe, note: Notes, progress: Progress
) -> tuple[RobustClassifier, TrainingSummary]:
    table = read_labelled(source, note)
    answered = audit and AnsweredTable(audit, source, table, note)
    table = answered.table if answered else table
    settings: dict[str, Any] = {
        "use": list(source.use),
        "embed": list(source.embed),
        "random_state": recipe.seed,
    }
    if recipe.is_default:
        model = RobustClassifier(images=table.images, **settings)
    else:
        from labelsieve.training import other_models  # slow to import

        table = screened(table, source.use, note)
        model = other_models.wrapped(recipe.model, recipe.tune, table, settings)
    if recipe.class_weight is not None:
        classes = Targets.of(table.classes, None).classes
        model.class_weight = for_classes(recipe.class_weight, classes)
    trusted, original, gain = np.zeros(len(table.classes), bool), None, None
    if audit and answered:
        gain = answered.gain(model, table, note)
        corrected, trusted, original = answered.taught(lesson_of(audit.queue))
        table = replace(table, classes=corrected)
    judgement = model.fit_and_judge(
        table.features, table.classes, table.groups, trusted, original, progress=progress
    )
    taught = Targets.of(table.classes, None)
    labels = as_first_given(taught, trusted, original)
    if judgement is not None and model.estimator is None:
        predictions = Predictions.out_of_fold(model, judgement.verdicts, labels)
    else:
        predictions = Predictions.of_twin(model, table, trusted, original, labels, recipe.seed)
    return model, _summary(model, taught, trusted, judgement, predictions, gain, note)


def _summary(
    model: RobustClassifier,
    taught: Targets,
    trusted: Mask,
    judgement: Judgement | None,
    predictions: Predictions,
    gain: Gain | None,
    note: Notes,
) -> TrainingSummary:
    if judgement is not None:
        for message in notes_on(judgement.verdicts, taught, model.left_out_):
            note(message)
    classes = list(map(str, model.classes_.tolist()))
    return TrainingSummary(
        rows=len(taught.given),
        labelled=int(np.sum(taught.given != NO_LABEL)),
        flagged=None if judgement is None else int(judgement.verdicts.flagged.sum()),
        classes=classes,
        columns=model.columns_needed(),
        accuracy_given=predictions.accuracy,
        accuracy_of_guessing=predictions.accuracy_of_guessing,
        accuracy_estimated=None if gain is None else gain.after,
        trusted=int(trusted.sum()),
        gain=gain,
        notes=note.all,
        by_class=predictions.by_class(classes),
        is_weighted=model.class_weight is not None,
    )
