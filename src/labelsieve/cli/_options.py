"""Options that mean the same in every command."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Fixes all random choices."
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print the summary as JSON on standard output."
)

_READING = [
    click.option(
        "--labels",
        type=click.Choice(["auto", "exact", "loose"]),
        default="auto",
        help="Whether labels that differ in letter case or spaces are different classes. By "
        "default they are one class, unless the features tell them apart.",
    ),
    click.option(
        "--encoding", default="utf-8", metavar="NAME", help="Of a text file, if it is not UTF-8."
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, if the file does not show it.",
    ),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read 01/02/2024, if the file does not show it.",
    ),
    click.option(
        "--sheet", metavar="NAME", help="Of a workbook, if several have the label column."
    ),
]


def reading(command: Command) -> Command:
    """Adds `labels`, and the fields of `ReadOptions`."""
    for option in reversed(_READING):
        command = option(command)
    return command
