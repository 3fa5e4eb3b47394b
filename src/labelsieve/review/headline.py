"""The first thing that every output of an audit says, worded once."""

import shlex
from typing import NamedTuple

from labelsieve.review.rates import FEW_DRAWS, ErrorRate


class Floor(NamedTuple):
    """The wrong labels that the data shows with no row checked. There may be many more."""

    errors: float
    rows: int  # that were assessed
    is_batch: bool = False  # judged by another table, whose own mistakes it cannot know

    @property
    def share(self) -> float:
        return self.errors / max(self.rows, 1)


class Headline(NamedTuple):
    claim: str
    remark: str  # what the claim rests on. It leads up to the command
    command: str | None  # that would settle the claim

    def __str__(self) -> str:
        return " ".join(filter(None, [f"{self.claim}.", self.remark, self.command]))


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def headline(floor: Floor, rate: ErrorRate | None, folder: str | None) -> Headline:
    """`rate` is None before any check, and `folder` for an audit that a program holds."""
    if rate is None:
        return _before_checks(floor, _command(folder, only_random=False))
    checked = (
        f"Checked {counted(rate.answered, 'row')}, {rate.random:,} of them at random, and found "
        f"{counted(rate.found, 'wrong label')}."
    )
    if rate.low == rate.high:
        return Headline(f"{rate.estimate:.1%} of the labels were wrong", checked, None)
    claim = (
        f"About {rate.estimate:.1%} of the labels were wrong "
        f"(95% interval: {rate.low:.1%} to {rate.high:.1%})"
    )
    if rate.random >= FEW_DRAWS or rate.answered == rate.labelled:
        return Headline(claim, checked, None)
    advice = "To narrow the interval, check more at random:"
    return Headline(claim, f"{checked} {advice}", _command(folder, only_random=True))


def _before_checks(floor: Floor, command: str) -> Headline:
    advice = "To settle it, check some rows:"
    if not (errors := round(floor.errors)):
        return Headline(
            "The data alone cannot show how many labels are wrong",
            f"It sets a floor of 0, and the true rate may be far higher. {advice}",
            command,
        )
    reason = (
        "That is a floor only as far as that audit is right: it takes a consistent mistake in its "
        "own labels for the truth."
        if floor.is_batch
        else "That is a floor, since a consistent mistake looks like the truth."
    )
    return Headline(
        f"At least {errors:,} of {floor.rows:,} labels ({floor.share:.1%}) "
        f"{'looks' if errors == 1 else 'look'} wrong{floor.is_batch * ' by the stored audit'}",
        f"{reason} {advice}",
        command,
    )


def _command(folder: str | None, only_random: bool) -> str:
    if folder is None:
        option = only_random * ", only_random=True"
        return f"rows = audit.next_rows(50{option}); audit.answer(rows, true_labels)"
    return f"labelsieve review {shlex.quote(folder)}{only_random * ' --random'}"
