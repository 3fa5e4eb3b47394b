"""Each job's summary, for people on standard error or as JSON on standard output."""

import json
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from labelsieve.online.learning.summary import StreamSummary
    from labelsieve.review.session import Standing
    from labelsieve.review.summary import AuditSummary

_EVENTS_SHOWN = _CLASSES_SHOWN = 3  # to keep the summary short; --json has them all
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
    by = f" by the filter {summary.filter}" if summary.filter else ""
    lines = [
        str(summary.headline),
        f"{summary.rows:,} rows, {summary.assessed:,} assessed, {len(summary.classes):,} classes.",
    ]
    if summary.filter or summary.is_predictable:
        lines.append(f"Rows flagged{by} as suspects: {summary.flagged:,}.")
    if summary.is_predictable and summary.flagged and not summary.filter:
        lines += [
            f"{share:.0%} of the rows that look like {true!r} are labelled {given!r}."
            for true, given, _, share in summary.commonest_mistakes(_CLASSES_SHOWN)
        ]
    if (odd := summary.oddities) and odd.duplicate_groups:
        lines.append(odd.of_duplicates)
    if summary.changes:
        lines += [summary.changes.basis, *summary.changes.sentences()]
    elif odd and odd.outliers:
        lines.append(f"Outliers, which seem to be of no class: {odd.outliers:,}.")
    rated = [one for one in summary.annotators if one.accuracy is not None]
    if rated:
        lines.append(
            f"The {len(rated):,} annotators seem right in {rated[0].accuracy:.0%} to "
            f"{rated[-1].accuracy:.0%} of their votes. See annotators.csv and consensus.csv."
        )
    click.echo("\n".join([*lines, _audit_accuracy(summary)]), err=True)


def _audit_accuracy(summary: "AuditSummary") -> str:
    text = (
        f"On unseen rows the features predict {summary.accuracy_given:.1%} of the given labels "
        f"(guessing: {summary.accuracy_of_guessing:.1%})"
    )
    if summary.accuracy_interval is None:
        return f"{text}."
    low, high = summary.accuracy_interval
    return (
        f"{text}, and an estimated {summary.accuracy_estimated:.1%} of the true classes. The "
        f"random checks put that between {low:.0%} and {high:.0%}."
    )


def print_standing(standing: "Standing") -> None:
    rate, lines = standing.rate, [standing.headline]
    if rate.answered and standing.goal == "fix":
        lines.append(
            "Wrong labels that `clean --suspects relabel` would leave, by estimate: "
            f"{standing.errors_left:,.0f}."
        )
    elif rate.answered:
        lines.append(
            f"Wrong labels not yet found, by estimate: {standing.errors_left:,.0f} "
            f"(95% interval: {rate.left_low:,} to {rate.left_high:,})."
        )
        if standing.next_reviews:
            lines.append(
                f"Likely finds in the next {standing.next_reviews}: {standing.expected_finds:.0f}."
            )
    if standing.sent:
        lines.append(f"Rows that are out with other reviewers: {standing.sent:,}.")
    if standing.disputed:
        lines.append(f"Rows on which reviewers disagree, which come next: {standing.disputed:,}.")
    click.echo("\n".join(lines), err=True)


def _mistakes(summary: "StreamSummary") -> list[str]:
    return [
        f"{share:.0%} of the rows of class {true!r} seem to be labelled {given!r}."
        for true, given, _, share in summary.commonest_mistakes(_CLASSES_SHOWN)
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
