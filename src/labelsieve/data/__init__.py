"""Tables in and out: files to blocks, blocks to numbers, results to files."""

from labelsieve.data._columns import Table, Typed, factorized, sparse_entries
from labelsieve.data._editing import CellEdits, edited, rows_of, values_at
from labelsieve.data._encoding import LARGEST, Encoder, Rows
from labelsieve.data._features import is_missing
from labelsieve.data._forms import Forms
from labelsieve.data._labels import (
    MINUS_ONE,
    LabelReader,
    Matching,
    Spellings,
    check_class_count,
    loose_label,
    minus_one_beside,
)
from labelsieve.data._limits import check_row_count
from labelsieve.data._live import Habits, Live
from labelsieve.data._measurements import refuse_whole_measurements, stands_apart
from labelsieve.data._names import as_names, column_named, find_column, loose_name, no_such_column
from labelsieve.data._reading import Block, read_blocks
from labelsieve.data._request import ReadOptions
from labelsieve.data._stored import Part, StoredFormat
from labelsieve.data._targets import NO_LABEL, Targets, label_codes, several_labels, trusted_mask
from labelsieve.data._whole import (
    as_text,
    doubtful_minus_one,
    read_classes,
    read_table,
    read_with_votes,
    stacked,
)
from labelsieve.data._writing import (
    beside,
    format_suffix,
    inert,
    refuse_overwriting,
    replacing,
    rounded,
    table_text,
    table_writer,
    write_json,
)

__all__ = [
    "LARGEST",
    "MINUS_ONE",
    "NO_LABEL",
    "Block",
    "CellEdits",
    "Encoder",
    "Forms",
    "Habits",
    "LabelReader",
    "Live",
    "Matching",
    "Part",
    "ReadOptions",
    "Rows",
    "Spellings",
    "StoredFormat",
    "Table",
    "Targets",
    "Typed",
    "as_names",
    "as_text",
    "beside",
    "check_class_count",
    "check_row_count",
    "column_named",
    "doubtful_minus_one",
    "edited",
    "factorized",
    "find_column",
    "format_suffix",
    "inert",
    "is_missing",
    "label_codes",
    "loose_label",
    "loose_name",
    "minus_one_beside",
    "no_such_column",
    "read_blocks",
    "read_classes",
    "read_table",
    "read_with_votes",
    "refuse_overwriting",
    "refuse_whole_measurements",
    "replacing",
    "rounded",
    "rows_of",
    "several_labels",
    "sparse_entries",
    "stacked",
    "stands_apart",
    "table_text",
    "table_writer",
    "trusted_mask",
    "values_at",
    "write_json",
]
