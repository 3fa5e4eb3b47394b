"""Arguments and printing that the benchmarks share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np


def parser_for(description: str, tables: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with streams/, clean/ and realnoise/")
    parser.add_argument("--only", nargs="+", choices=list(tables), default=list(tables))
    return parser


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))
