"""Tables in and out: files to blocks, blocks to numbers, results to files."""

from labelsieve.data._alignment import pairs_rows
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
from labelsieve.data._outputs import (
    REPORT_PAGE,
    OutputKind,
    check_outputs,
    created,
    file_digest,
    guarding,
    permissions_of,
    permitting,
)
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
    finish_replacing,
    format_suffix,
    inert,
    json_kind,
    replacing,
    replacing_together,
    results_kind,
    rounded,
    table_text,
    table_writer,
    write_json,
)

__all__ = [
    "LARGEST",
    "MINUS_ONE",
    "NO_LABEL",
    "REPORT_PAGE",
    "Block",
    "CellEdits",
    "Encoder",
    "Forms",
    "Habits",
    "LabelReader",
    "Live",
    "Matching",
    "OutputKind",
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
    "check_outputs",
    "check_row_count",
    "column_named",
    "created",
    "doubtful_minus_one",
    "edited",
    "factorized",
    "file_digest",
    "find_column",
    "finish_replacing",
    "format_suffix",
    "guarding",
    "inert",
    "is_missing",
    "json_kind",
    "label_codes",
    "loose_label",
    "loose_name",
    "minus_one_beside",
    "no_such_column",
    "pairs_rows",
    "permissions_of",
    "permitting",
    "read_blocks",
    "read_classes",
    "read_table",
    "read_with_votes",
    "refuse_whole_measurements",
    "replacing",
    "replacing_together",
    "results_kind",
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
