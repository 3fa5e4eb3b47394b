"""The last rows, which trees are grown from and neighbours are found among."""

from typing import NamedTuple

from labelsieve.compiled import Floats, Integers, inlined, integers, zeros
from labelsieve.compiled.lanes import WIDTH, load, store
from labelsieve.online._kernels.inputs import Inputs
from labelsieve.online._kernels.trends import Trends, departures

ROWS = 8192  # a power of two; more help on long, steady streams, and take memory


class Memory(NamedTuple):
    """Its columns come in groups of 16: raw features, then the same features' departures."""

    cells: Floats  # [group, row, lane]; a ring
    labels: Integers
    trust: Floats  # the posterior of the given label when the row came
    current: Floats  # [column]
    is_category: Floats


def new_memory(features: int) -> Memory:
    cells = zeros(2 * features // WIDTH, ROWS, WIDTH)
    return Memory(cells, integers(ROWS), zeros(ROWS), *zeros(2, 2 * features))


@inlined
def read_current(memory: Memory, inputs: Inputs, trends: Trends) -> None:
    for i in range(0, len(inputs.raw), WIDTH):
        store(memory.current, 2 * i, load(inputs.raw, i))
        store(memory.current, 2 * i + WIDTH, departures(trends, i))
        store(memory.is_category, 2 * i, load(inputs.is_category, i))


@inlined
def remember(memory: Memory, row: int, label: int, trust: float) -> None:
    place = row & (ROWS - 1)
    for group in range(len(memory.cells)):
        store(memory.cells, (group, place, 0), load(memory.current, group * WIDTH))
    memory.labels[place], memory.trust[place] = label, trust


@inlined
def relabel(memory: Memory, row: int, rows: int, truth: int) -> None:
    """Give an earlier row its true class, if it is still held now that there are `rows`."""
    if 0 < rows - row <= ROWS:
        memory.labels[row & (ROWS - 1)], memory.trust[row & (ROWS - 1)] = truth, 1
