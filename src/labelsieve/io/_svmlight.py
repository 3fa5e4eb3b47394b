"""svmlight and LIBSVM. The label's column is named `label`, and the features by their numbers."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._columns import MAX_DENSE, SPARSE_NAME, sparse_column
from labelsieve.io._request import BLOCK_CELLS, LINE, Request


def read_svmlight(pieces: Iterator[str], request: Request) -> Iterator[pl.DataFrame]:
    dense = np.array(sorted(int(name) for name in request.wanted if name.isdecimal()), np.int64)
    start, is_wide = 1, not len(dense) if request.wanted else None
    request.absent = 0
    for text in pieces:
        lines = list(enumerate(text.split("\n")[:-1], start))
        start += len(lines)
        lines = [(number, line) for number, line in lines if line.partition("#")[0].strip()]
        if not lines:
            continue
        matrix = _parsed(lines)
        if is_wide is None:
            is_wide = matrix.shape[1] > MAX_DENSE
        if not is_wide:
            dense = np.union1d(dense, matrix.indices[matrix.indices < MAX_DENSE])
        matrix.resize(len(lines), max(matrix.shape[1], MAX_DENSE + 1))
        size = max(1, BLOCK_CELLS // (1 + len(dense)))
        for first in range(0, len(lines), size):
            rows, part = matrix[first : first + size], lines[first : first + size]
            columns = pl.from_numpy(rows[:, dense].toarray(), list(map(str, dense)), orient="row")
            rest = rows if is_wide else rows[:, MAX_DENSE:]
            yield pl.DataFrame(
                [
                    *(columns if len(dense) else []),
                    *([sparse_column(rest)] if rest.nnz or SPARSE_NAME in request.wanted else []),
                    pl.Series(
                        "label", [line.replace("#", " ").split(None, 1)[0] for _, line in part]
                    ),
                    pl.Series(LINE, [number for number, _ in part]),
                ]
            )


def _parsed(lines: list[tuple[int, str]]) -> Any:
    from sklearn.datasets import load_svmlight_file  # slow to import

    try:
        text = "\n".join(line for _, line in lines)
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        if len(lines) > 1:  # halve until the bad line stands alone
            _parsed(lines[: len(lines) // 2])
            _parsed(lines[len(lines) // 2 :])
        raise InputError(
            f"Line {lines[0][0]} is malformed: {error}. A line holds one numeric label, then "
            "index:value pairs in rising order."
        ) from error
