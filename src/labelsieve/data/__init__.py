"""Tables in and out: files to blocks, blocks to numbers, results to files."""

from labelsieve.data._columns import Columns, Table, factorized
from labelsieve.data._encoding import LARGEST, Encoder, Rows
from labelsieve.data._features import is_missing
from labelsieve.data._labels import LabelReader, Matching, check_class_count, loose_label
from labelsieve.data._names import loose_name
from labelsieve.data._reading import Block, read_blocks
from labelsieve.data._request import ReadOptions
from labelsieve.data._writing import refuse_overwriting, replacing, table_writer

__all__ = [
    "LARGEST",
    "Block",
    "Columns",
    "Encoder",
    "LabelReader",
    "Matching",
    "ReadOptions",
    "Rows",
    "Table",
    "check_class_count",
    "factorized",
    "is_missing",
    "loose_label",
    "loose_name",
    "read_blocks",
    "refuse_overwriting",
    "replacing",
    "table_writer",
]
