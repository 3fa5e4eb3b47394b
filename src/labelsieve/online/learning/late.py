"""Rows that wait for their labels, and the records that bring those."""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.io import stacked

_MOST_CHUNKS = 200  # more slow each look-up, and fewer mean copying the rows more often
_FACTS = {"id": pl.String, "predicted": pl.Int32, "confidence": pl.Float32, "truth": pl.String}


class Held(NamedTuple):
    """Frames with a line for each waiting row, oldest first."""

    features: pl.DataFrame
    facts: pl.DataFrame

    def check(self, classes: int) -> None:
        if dict(self.facts.schema) != _FACTS or len(self.features) != len(self.facts):
            raise ValueError("its waiting rows do not fit their predictions")
        if not self.facts["predicted"].is_between(-1, classes - 1).fill_null(False).all():
            raise ValueError("its waiting rows have predictions that are no class")


class Matched(NamedTuple):
    features: pl.DataFrame  # with each late label's own row in its place
    waiting: NDArray[np.intp]  # the records that now wait
    late: NDArray[np.intp]  # those that bring a waiting row's label
    places: list[int]  # of those rows, for `facts`
    strays: NDArray[np.intp]  # labels alone, for rows that are not waiting
    expired: int


class Pending:
    """At most `most` rows wait. Call `match` and then `facts` for each block."""

    def __init__(self, held: Held | None, most: int) -> None:
        self._features, self._facts = held or (pl.DataFrame(), pl.DataFrame(schema=_FACTS))
        self._most, self._places = most, OrderedDict[str, int]()
        self._number()

    def __len__(self) -> int:
        return len(self._places)

    def match(self, features: pl.DataFrame, ids: pl.Series, labels: pl.Series) -> Matched:
        if self._facts.n_chunks() > _MOST_CHUNKS or len(self._facts) > 2 * len(self) + 10_000:
            self.held()
        has_label, has_id = labels.is_not_null().to_numpy(), ids.is_not_null().to_numpy()
        waiting, is_alone = np.flatnonzero(has_id & ~has_label), has_label & are_empty(features)
        late, places, expired, place = [], [], 0, len(self._facts)
        records = zip(ids.to_list(), has_label.tolist(), strict=True)
        for record, (name, is_labelled) in enumerate(records if len(waiting) or len(self) else ()):
            earlier = self._places.pop(name, None)
            if is_labelled and earlier is not None:
                late.append(record)
                places.append(earlier)
            elif not is_labelled and name is not None:
                self._places[name], place = place, place + 1
                expired += earlier is not None
                while len(self._places) > self._most:
                    self._places.popitem(last=False)
                    expired += 1
        if len(waiting):
            self._features = stacked([self._features, features[waiting]])
        if late:
            order = np.arange(len(features))
            order[late], is_alone[late] = len(features) + np.arange(len(late)), False
            features = stacked([features, self._features[places]])[order]
        return Matched(
            features, waiting, np.array(late, np.intp), places, np.flatnonzero(is_alone), expired
        )

    def facts(self, matched: Matched, *columns: object) -> pl.DataFrame:
        """Keep the `_FACTS` of the block's waiting rows, and return those of the late labels."""
        block = pl.DataFrame(dict(zip(_FACTS, columns, strict=True)), schema=_FACTS)
        if len(matched.waiting):
            self._facts = self._facts.vstack(block[matched.waiting])
        return self._facts[matched.places]

    def held(self) -> Held:
        places = pl.Series(list(self._places.values()), dtype=pl.UInt32)
        self._features, self._facts = (f[places].rechunk() for f in (self._features, self._facts))
        self._number()
        return Held(self._features, self._facts)

    def _number(self) -> None:
        ids = self._facts["id"].to_list()
        self._places = OrderedDict(zip(ids, range(len(ids)), strict=True))


def are_empty(features: pl.DataFrame) -> NDArray[np.bool_]:
    return features.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
