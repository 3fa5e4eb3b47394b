"""A whole table as features for the batch models. Streams do without this, and without SciPy."""

from labelsieve.data.screening import ID, PATH, ROW_NUMBER, holds_images, notes_on_unused, unused
from labelsieve.data.tabular._attributes import UNKNOWN, Attributes
from labelsieve.data.tabular._disclosure import FEWEST_ROWS, on_grid, rounded_cuts
from labelsieve.data.tabular._embedding import Embedding, Progress
from labelsieve.data.tabular._encoder import (
    OTHER,
    Features,
    Levels,
    Scale,
    TableEncoder,
    Vocabulary,
    is_free_text,
)
from labelsieve.data.tabular._matching import matched_names, typed_columns
from labelsieve.data.tabular._preparing import (
    Choices,
    Prepared,
    Preparer,
)
from labelsieve.data.tabular._words import Terms

__all__ = [
    "FEWEST_ROWS",
    "ID",
    "OTHER",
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
    "matched_names",
    "notes_on_unused",
    "on_grid",
    "rounded_cuts",
    "typed_columns",
    "unused",
]
