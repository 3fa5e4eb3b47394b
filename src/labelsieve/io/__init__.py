"""Bytes to typed tables and back: one file a format, safe writes and stored archives."""

from labelsieve.io._alignment import pairs_rows
from labelsieve.io._columns import MAX_DENSE, Table, Typed, are_codes, factorized, sparse_entries
from labelsieve.io._editing import CellEdits, edited, rows_of, values_at
from labelsieve.io._forms import Forms
from labelsieve.io._labels import (
    MINUS_ONE,
    LabelReader,
    Matching,
    Spellings,
    check_class_count,
    loose_label,
    minus_one_beside,
)
from labelsieve.io._limits import check_row_count
from labelsieve.io._live import Dialect, Live
from labelsieve.io._names import (
    as_names,
    column_named,
    find_column,
    id_header,
    ignored_columns,
    loose_name,
)
from labelsieve.io._outputs import (
    REPORT_PAGE,
    OutputKind,
    check_outputs,
    created,
    file_digest,
    guarding,
    permissions_of,
    permitting,
)
from labelsieve.io._reading import Block, read_blocks
from labelsieve.io._request import ReadOptions
from labelsieve.io._stored import Part, StoredFormat
from labelsieve.io._targets import NO_LABEL, Targets, label_codes, several_labels, trusted_mask
from labelsieve.io._values import is_missing, plain_cell
from labelsieve.io._whole import (
    as_text,
    doubtful_minus_one,
    read_classes,
    read_table,
    read_with_votes,
    stacked,
)
from labelsieve.io._writing import (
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
    "MAX_DENSE",
    "MINUS_ONE",
    "NO_LABEL",
    "REPORT_PAGE",
    "Block",
    "CellEdits",
    "Dialect",
    "Forms",
    "LabelReader",
    "Live",
    "Matching",
    "OutputKind",
    "Part",
    "ReadOptions",
    "Spellings",
    "StoredFormat",
    "Table",
    "Targets",
    "Typed",
    "are_codes",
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
    "id_header",
    "ignored_columns",
    "inert",
    "is_missing",
    "json_kind",
    "label_codes",
    "loose_label",
    "loose_name",
    "minus_one_beside",
    "pairs_rows",
    "permissions_of",
    "permitting",
    "plain_cell",
    "read_blocks",
    "read_classes",
    "read_table",
    "read_with_votes",
    "replacing",
    "replacing_together",
    "results_kind",
    "rounded",
    "rows_of",
    "several_labels",
    "sparse_entries",
    "stacked",
    "table_text",
    "table_writer",
    "trusted_mask",
    "values_at",
    "write_json",
]
