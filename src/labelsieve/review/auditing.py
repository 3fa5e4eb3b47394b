"""Audit a file into a folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from labelsieve.cluster import using
from labelsieve.errors import Notes
from labelsieve.features.embedding import Progress
from labelsieve.io import Matching, ReadOptions, guarding, id_header, table_writer, write_json
from labelsieve.io.source import TableSource
from labelsieve.review import folder as stored
from labelsieve.review import following
from labelsieve.review.audit import Audit
from labelsieve.review.folder import ANNOTATORS, CONSENSUS, EVIDENCE, RANKED, SUMMARY
from labelsieve.review.summary import AuditSummary
from labelsieve.review.suspects import Pictures


def audit_file(
    source: str | Path,
    label: str | None = None,
    *,
    out: str | Path = "labelsieve-audit",
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    proba: str | Path | None = None,
    votes: str | Path | None = None,
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    filter: str | None = None,
    cluster: Any = None,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    pictures: Pictures | None = None,
    on_note: Callable[[str], None] = lambda message: None,
    on_progress: Progress = lambda done, count: None,
) -> AuditSummary:
    """Write an audit's folder: the Python form of `labelsieve audit`.

    The keywords are the command's options. `write_report` makes the page from the result.
    `pictures` is as for `Audit.summary`, and `on_progress` hears how many texts or images of how
    many have been embedded.
    """
    folder, note = Path(out), Notes(on_note)
    table = TableSource.of(
        source,
        label,
        id=id,
        group=group,
        ignore=ignore,
        use=use,
        embed=embed,
        images=images,
        proba=proba,
        votes=votes,
        labels=labels,
        options=options,
    )
    names = [RANKED, SUMMARY, EVIDENCE, *([CONSENSUS, ANNOTATORS] if votes else ())]
    with guarding(stored.outputs_in(folder, *names), table.files):
        with using(cluster):
            findings, read, manifest = following.audited_file(
                table, seed, filter, note, on_progress
            )
        audit = Audit(findings, manifest, read.cells(), read.keys())
        with following.into(folder, manifest, audit.keys, read.keys) as manifest:
            audit.take_answers(folder, manifest, note)
            summary = replace(audit.summary(table.name, pictures=pictures), notes=note.all)
            with stored.writing(folder, manifest, audit.as_stored()) as files:
                for name, frame in _tables(audit, summary, read.ids).items():
                    with table_writer(files / name) as write:
                        write(frame)
                write_json(files / SUMMARY, summary.as_dict())
    return summary


def _tables(audit: Audit, summary: AuditSummary, ids: pl.Series | None) -> dict[str, pl.DataFrame]:
    tables = {RANKED: audit.table()[audit.ranking()]}
    if audit.findings.detector is not None:
        tables[EVIDENCE] = audit.evidence()
    if summary.annotators:
        tables[CONSENSUS] = audit.consensus().sort("worth", descending=True, maintain_order=True)
    if ids is not None:
        name = id_header(
            ids.name, [*(c for frame in tables.values() for c in frame.columns), "label"]
        )
        for frame in tables.values():
            frame.insert_column(1, ids.gather(frame["row"]).alias(name))
            if "near_row" in frame.columns:
                frame.insert_column(3, ids.gather(frame["near_row"]).alias(f"near_{name}"))
    if summary.annotators:
        tables[ANNOTATORS] = pl.DataFrame(
            [
                (
                    one.name,
                    one.votes,
                    one.accuracy,
                    "; ".join(
                        f"{true} as {vote} ({share:.0%})" for true, vote, share in one.confusions
                    ),
                )
                for one in summary.annotators
            ],
            {
                "annotator": pl.String,
                "votes": pl.Int64,
                "accuracy": pl.Float64,
                "confusions": pl.String,
            },
            orient="row",
        )
    chances = pl.col("^(p_wrong|confidence|worth)$").round_sig_figs(6)
    return {name: frame.with_columns(chances) for name, frame in tables.items()}
