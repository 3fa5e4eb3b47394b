"""A whole table as features for the batch models. Streams do without this, and without SciPy."""

from labelsieve.data.screening import ID, PATH, ROW_NUMBER, holds_images, notes_on_unused, unused
from labelsieve.data.tabular._attributes import UNKNOWN, Attributes
from labelsieve.data.tabular._embedding import Embedding, Progress
from labelsieve.data.tabular._encoder import (
    Features,
    Levels,
    Scale,
    TableEncoder,
    Vocabulary,
    is_free_text,
)
from labelsieve.data.tabular._matching import typed_columns
from labelsieve.data.tabular._preparing import (
    Choices,
    Prepared,
    Preparer,
)
from labelsieve.data.tabular._words import Terms

__all__ = [
    "ID",
    "PATH",
    "ROW_NUMBER",
    "UNKNOWN",
    "Attributes",
    "Choices",
    "Embedding",
    "Features",
    "Levels",
    "Prepared",
    "Preparer",
    "Progress",
    "Scale",
    "TableEncoder",
    "Terms",
    "Vocabulary",
    "holds_images",
    "is_free_text",
    "notes_on_unused",
    "typed_columns",
    "unused",
]
