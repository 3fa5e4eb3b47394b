"""The geometry of a line chart, in percent of the plot, for the templates to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Tick = tuple[float, str]
Mark = tuple[float, str, str]  # an upright line: its place, style and title


@dataclass(frozen=True)
class Line:
    name: str
    style: str  # classes in the style sheet
    points: Sequence[tuple[float, float]]
    spans: Sequence[tuple[float, float, float]] = ()  # intervals: a place, and its low and high


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    marks: list[Mark]


def share_chart(
    lines: Sequence[Line],
    x_ticks: Sequence[Tick],
    width: float,
    marks: Sequence[Mark] = (),
    from_zero: bool = False,
) -> Chart:
    """Shares over places from 0 to `width`, scaled to the plot. Empty lines are left out."""
    lines = [line for line in lines if line.points]
    shares = [share for line in lines for _, share in line.points] or [0]
    low = 0 if from_zero else min(shares)
    step = _round_step(max(max(shares) - low, 0.04))
    low = min(math.floor(low / step) * step, 1 - step)
    steps = max(1, math.ceil((max(shares) - low) / step - 1e-9))

    def across(place: float) -> float:
        return round(100 * place / (width or 1), 2)

    def down(share: float) -> float:
        return round(min(max(100 - 100 * (share - low) / (steps * step), 0), 100), 2)

    def scaled(line: Line) -> Line:
        spans = [(across(x), down(least), down(most)) for x, least, most in line.spans]
        return Line(line.name, line.style, [(across(x), down(y)) for x, y in line.points], spans)

    return Chart(
        list(map(scaled, lines)),
        [(across(x), text) for x, text in x_ticks],
        [(down(low + i * step), f"{low + i * step:.0%}") for i in range(steps + 1)],
        [(across(x), style, text) for x, style, text in marks],
    )


def row_ticks(rows: int) -> list[Tick]:
    step = max(1, int(_round_step(max(1, rows))))
    return [(row, f"{row:,}" if row else "row 0") for row in range(0, rows + 1, step)]


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, giving at most five steps."""
    unit = 10.0 ** math.floor(math.log10(span / 5))
    return next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 5)
