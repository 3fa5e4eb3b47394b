"""Rows as people are shown them, with their evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.auditing._findings import Findings
from labelsieve.auditing._summary import Shown, Suspect
from labelsieve.data import NO_LABEL

Pictures = Callable[[Sequence[int]], Mapping[int, str]]
Ids = Sequence[Any] | pl.Series

_RIVALS = 3


@dataclass(frozen=True)
class Exhibits:
    findings: Findings
    ids: Ids | None
    pictures: Pictures

    def suspects(
        self,
        rows: NDArray[np.intp],
        chances: NDArray[np.float64],
        p_wrong: NDArray[np.float64],
        in_full: bool = False,
    ) -> list[Suspect]:
        """`chances` and `p_wrong` are for all rows. `in_full` gives enough cells to judge by."""
        evidence, verdicts = self.findings.evidence, self.findings.verdicts
        classes, given, copies = self.findings.class_names, verdicts.given, verdicts.copies
        nearest = [[]] * len(rows) if evidence is None else evidence.nearest(rows).tolist()
        nearest = [[other for other in others if other >= 0] for others in nearest]
        equals = [np.flatnonzero((copies == copies[row]) & (given != NO_LABEL)) for row in rows]
        rivals = [
            some[given[some] != given[row]][:_RIVALS].tolist()
            for row, some in zip(rows, equals, strict=True)
        ]
        drawn = self.pictures(sorted({*rows.tolist(), *chain(*nearest, *rivals)}))

        def shown(row: int, in_full: bool = False) -> Shown:
            name = None if self.ids is None or self.ids[row] is None else str(self.ids[row])
            cells = self.findings.cells(row, in_full)
            return Shown(row, name, classes[given[row]], cells, drawn.get(row))

        return [
            Suspect(
                shown(row, in_full),
                classes[np.where(np.arange(len(classes)) == given[row], -1, chances[row]).argmax()],
                float(p_wrong[row]),
                int(np.sum(given[equals[place]] == given[row])) - 1,
                list(map(shown, rivals[place])),
                list(map(shown, nearest[place])),
            )
            for place, row in enumerate(rows.tolist())
        ]
