"""Each job's summary, for people on standard error or as JSON on standard output."""

import json
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from labelsieve.online.learning.summary import StreamSummary
    from labelsieve.review.rates import ErrorRate
    from labelsieve.review.session import Standing
    from labelsieve.review.summary import AuditSummary
    from labelsieve.training.train import TrainingSummary

_EVENTS_SHOWN = 3  # to keep the summary short; --json has them all
_MEASURES = {
    "Accuracy on given labels": "accuracy_given",
    "True accuracy, estimated": "accuracy_estimated",
    "True accuracy": "accuracy_true",
    "Wrong labels, estimated": "noise_rate_estimated",
    "Wrong labels": "noise_rate_true",
}


def print_json(summary: Any) -> None:
    click.echo(json.dumps(summary.as_dict()))


def print_audit(summary: "AuditSummary") -> None:
    lines = [
        f"{summary.rows:,} rows, {summary.assessed:,} assessed, {len(summary.classes):,} classes."
    ]
    if summary.filter:
        lines.append(f"Flagged by the filter {summary.filter}: {summary.flagged:,}.")
    elif summary.is_predictable and not summary.is_undecided:
        lines += [
            f"Flagged as likelier wrong than right: {summary.flagged:,}.",
            f"The data reveals errors in about {summary.error_rate_revealed:.1%} of the labels. "
            "Mistakes that follow the features stay hidden.",
            *_mistakes(summary),
        ]
    rated = [one for one in summary.annotators if one.accuracy is not None]
    if rated:
        lines.append(
            f"The {len(rated):,} annotators are right in {rated[0].accuracy:.0%} to "
            f"{rated[-1].accuracy:.0%} of their votes. See annotators.csv and consensus.csv."
        )
    if summary.review is not None:
        lines.append(_error_rate(summary.review))
    click.echo("\n".join([*lines, _accuracy(summary)]), err=True)


def print_standing(standing: "Standing") -> None:
    lines = [_error_rate(standing.rate)]
    if standing.next_reviews:
        lines.append(
            f"The next {standing.next_reviews} reviews are likely to find "
            f"{standing.expected_finds:.0f}."
        )
    if standing.sent:
        lines.append(f"Rows that are out with other reviewers: {standing.sent:,}.")
    if standing.disputed:
        lines.append(f"Rows on which reviewers disagree, which come next: {standing.disputed:,}.")
    click.echo("\n".join(lines), err=True)


def _error_rate(rate: "ErrorRate") -> str:
    return (
        f"Checked {rate.answered:,} rows, {rate.random:,} of them at random, and found "
        f"{rate.found:,} wrong labels.\nAbout {rate.estimate:.1%} of the labels were wrong "
        f"(95% interval: {rate.low:.1%} to {rate.high:.1%}), so about {rate.left:,.0f} are left "
        f"({rate.left_low:,} to {rate.left_high:,})."
    )


def print_training(summary: "TrainingSummary") -> None:
    wrong = "" if summary.flagged is None else f", of which {summary.flagged:,} seem wrong"
    click.echo(
        f"Learned {len(summary.classes):,} classes from {summary.labelled:,} labelled rows{wrong}."
        f"\n{_accuracy(summary)}",
        err=True,
    )
    if gain := summary.gain:
        verdict = "No gain is shown" if gain.low <= 0 else "They help"
        click.echo(
            f"On {gain.rows:,} randomly checked rows, which were held out, a model is right in "
            f"{gain.before:.1%} without the {summary.trusted:,} answers and in {gain.after:.1%} "
            f"with them.\n{verdict}: the change is {100 * gain.low:+.1f} to "
            f"{100 * gain.high:+.1f} points (95% interval).",
            err=True,
        )


def _accuracy(summary: "AuditSummary | TrainingSummary") -> str:
    text = (
        f"On unseen rows the features predict {summary.accuracy_given:.1%} of the given labels "
        f"(guessing: {summary.accuracy_of_guessing:.1%})"
    )
    if summary.accuracy_estimated is None:
        return f"{text}."
    return f"{text}, and an estimated {summary.accuracy_estimated:.1%} of the true classes."


def _mistakes(summary: "AuditSummary | StreamSummary") -> list[str]:
    return [
        f"{share:.0%} of the rows of class {true!r} seem to be labelled {given!r}."
        for true, given, _, share in summary.commonest_mistakes(3)
    ]


def print_stream(summary: "StreamSummary", as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    periods = [summary.whole, *(summary.periods if len(summary.periods) > 1 else [])]
    titles = ["all", *(f"{period.start:,}-" for period in periods[1:])]
    lines = [
        f"{summary.rows:,} rows, {summary.labelled:,} labelled, {len(summary.classes):,} classes."
        + summary.is_predictable * f" {summary.flagged:,} labels are more likely wrong than right.",
        _table_line("Rows", titles, titles),
    ]
    for name, measure in _MEASURES.items():
        shares = [getattr(period.measures, measure) for period in periods]
        if shares[0] is not None:
            cells = ["" if share is None else f"{share:.1%}" for share in shares]
            lines.append(_table_line(name, cells, titles))
    if summary.is_predictable and summary.accuracy_bounds:
        low, high = summary.accuracy_bounds
        unless = "" if summary.counts.answered else ", unless mistakes follow the features"
        lines.append(f"The true accuracy is between {low:.1%} and {high:.1%}{unless}.")
        lines += _mistakes(summary)
    elif summary.labelled:
        lines.append("The predictions are no better than guessing, so the estimates mean little.")
    if counts := summary.further_counts():
        lines.append(" ".join(f"{what}: {count:,}." for what, count in counts.items()))
    if len(summary.events) > _EVENTS_SHOWN:
        lines.append(f"The last {_EVENTS_SHOWN} of {len(summary.events):,} changes:")
    for message, events in groupby(summary.events[-_EVENTS_SHOWN:], lambda event: event.message):
        rows = [f"{event.row:,}" for event in events]
        lines.append(f"{'Rows' if rows[1:] else 'Row'} {'; '.join(rows)}: {message}")
    click.echo("\n".join(lines), err=True)


def _table_line(name: str, cells: list[str], titles: list[str]) -> str:
    pairs = zip(cells, titles, strict=True)
    return f"  {name:<25}" + "".join(cell.rjust(1 + max(6, len(title))) for cell, title in pairs)
