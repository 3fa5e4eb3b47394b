"""Columns that would vouch for a label without being evidence. Streams use this too: no SciPy."""

from labelsieve.features.screening._identifiers import ID, PATH, ROW_NUMBER, holds_images
from labelsieve.features.screening._leaks import LABEL_COPY, LABEL_ORDER, tells_labels
from labelsieve.features.screening._unused import has_spare_leaks, notes_on_unused, unused

__all__ = [
    "ID",
    "LABEL_COPY",
    "LABEL_ORDER",
    "PATH",
    "ROW_NUMBER",
    "has_spare_leaks",
    "holds_images",
    "notes_on_unused",
    "tells_labels",
    "unused",
]
