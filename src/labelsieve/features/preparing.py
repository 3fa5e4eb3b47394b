"""From the user's table to features: choose the columns, embed some, and encode them all."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labelsieve.errors import InputError
from labelsieve.features.embedding import Embedding, Progress, plan_embeddings
from labelsieve.features.encoder import NO_FEATURES, Features, TableEncoder
from labelsieve.features.matching import Inputs
from labelsieve.features.screening import LABEL_ORDER, holds_images, unused
from labelsieve.io import Targets, Typed, as_names

# The linear model keeps sixteen weights for each term and class.
_MOST_TERM_WEIGHTS = 2**21
_MOST_TERMS = 2**18


@dataclass(frozen=True)
class Choices:
    """What the user says about the columns."""

    use: Sequence[Hashable] = ()  # features, whatever they look like
    embed: Sequence[str] = ()
    images: Path = Path()
    progress: Progress = lambda done, count: None
    suspects_label_copies: bool = True

    @classmethod
    def of(cls, use: Any, embed: Any, images: Any, **others: Any) -> "Choices":
        return cls(as_names(use), as_names(embed), Path(images or ""), **others)


@dataclass(frozen=True)
class Preparer(Inputs):
    """Turns new rows into the same features."""

    embeddings: list[Embedding]
    encoder: TableEncoder

    def features(self, X: Any, choices: Choices) -> Features:
        return self.encoder.features(*self.embedded(X, choices, "RobustClassifier"))

    def embedded(self, X: Any, choices: Choices, owner: str) -> tuple[list[Typed], int]:
        """As `columns_of`, and then the columns that pretrained models make."""
        columns, height = self.columns_of(X, owner)
        return [*columns, *_embedded(self.embeddings, columns, choices)], height


@dataclass(frozen=True)
class Prepared:
    preparer: Preparer
    features: Features
    columns: list[Typed]  # those that the features were made from
    left_out: dict[Hashable, str]  # with what each seems to be
    clocks: Sequence[Typed] = ()  # left out for following the labels, though they order the rows

    @classmethod
    def of(cls, columns: list[Typed], targets: Targets, choices: Choices) -> "Prepared":
        inputs = list(dict.fromkeys(column.name for column in columns))
        left_out = unused(columns, choices.use, targets if choices.suspects_label_copies else None)
        embeddings = plan_embeddings(choices.embed, columns, left_out)
        used = [column for column in columns if column.name not in left_out]
        used += _embedded(embeddings, columns, choices)
        if not used:
            raise _nothing_left(columns, left_out)
        most_terms = min(_MOST_TERMS, _MOST_TERM_WEIGHTS // len(targets.classes))
        encoder, features = TableEncoder.fit(used, most_terms)
        needed = {*encoder.names, *(embedding.column for embedding in embeddings)}
        if not any(part.shape[1] for part in (features.numbers, features.codes, features.terms)):
            raise InputError(NO_FEATURES)
        for embedding in embeddings:
            left_out.pop(embedding.column, None)
        kinds = [(column.name, column.kind) for column in columns if column.name in needed]
        clocks = [column for column in columns if left_out.get(column.name) == LABEL_ORDER]
        return cls(Preparer(inputs, kinds, embeddings, encoder), features, used, left_out, clocks)

    def for_new_rows(self, X: Any, choices: Choices, owner: str) -> "Prepared":
        columns, height = self.preparer.embedded(X, choices, owner)
        features = self.preparer.encoder.features(columns, height)
        return Prepared(self.preparer, features, columns, self.left_out)


def _nothing_left(columns: list[Typed], left_out: dict[Hashable, str]) -> InputError:
    if any(map(holds_images, columns)):
        return InputError(
            "Images need a pretrained model. Name one, such as --embed facebook/dinov2-small."
        )
    reasons = ", and ".join(f"{name!r} seems to be {what}" for name, what in left_out.items())
    return InputError(f"No column is left to learn from: {reasons}. Pass --use COLUMN to use one.")


def _embedded(embeddings: list[Embedding], columns: list[Typed], choices: Choices) -> list[Typed]:
    return [
        made
        for embedding in embeddings
        for column in columns
        if column[:2] == (embedding.column, "text")
        for made in embedding.columns(column, choices.images, choices.progress)
    ]
