"""Columns that would vouch for a label without being evidence. Streams use this too: no SciPy."""

from labelsieve.data.screening._identifiers import ID, PATH, ROW_NUMBER, holds_images
from labelsieve.data.screening._leaks import LABEL_COPY, LABEL_ORDER
from labelsieve.data.screening._spare_leaks import has_spare_leaks
from labelsieve.data.screening._unused import notes_on_unused, unused

__all__ = [
    "ID",
    "LABEL_COPY",
    "LABEL_ORDER",
    "PATH",
    "ROW_NUMBER",
    "has_spare_leaks",
    "holds_images",
    "notes_on_unused",
    "unused",
]
