"""Train a model on a file."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from labelsieve.data import Matching, ReadOptions, refuse_overwriting
from labelsieve.data.tabular import Progress
from labelsieve.models.robust import RobustClassifier
from labelsieve.workflows._inputs import Notes
from labelsieve.workflows._labelled import Columns, read_labelled


@dataclass(frozen=True)
class TrainingSummary:
    """Accuracies are of rows that the model did not see, and their labels were not cleaned."""

    rows: int
    labelled: int
    flagged: int
    classes: list[str]
    columns: list[str]
    accuracy_given: float
    accuracy_of_guessing: float
    accuracy_estimated: float | None
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def train(
    source: str | Path,
    label: str | None = None,
    *,
    out: str | Path,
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
    """Fit a `RobustClassifier` and save it as `out`: the Python form of `labelsieve train`."""
    refuse_overwriting([Path(out)], [source])
    note = Notes(on_note)
    table = read_labelled(source, Columns(label, id, group, ignore), labels, options, images, note)
    model = RobustClassifier(use=use, embed=embed, images=table.images, random_state=seed)
    verdicts, notes = model.fit_and_judge(table.features, table.classes, table.groups, on_progress)
    for message in notes:
        note(message)
    model.save(out)
    return TrainingSummary(
        rows=len(table.classes),
        labelled=table.classes.count(),
        flagged=int(verdicts.flagged.sum()),
        classes=list(map(str, model.classes_.tolist())),
        columns=list(map(str, model.preparer_.needed)),
        notes=note.all,
        **verdicts.accuracies(),
    )
