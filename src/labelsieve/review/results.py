"""The files for people in an audit's folder, and whether they still follow its answers."""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from labelsieve.detect.answers import UNANSWERED
from labelsieve.io import id_header, table_writer, write_json
from labelsieve.review import tables
from labelsieve.review.folder import ANNOTATORS, CONSENSUS, EVIDENCE, RANKED, REPORT, SUMMARY
from labelsieve.review.queue import Queue
from labelsieve.review.summary import AuditSummary

_DIGEST = "answers_digest"  # the key of summary.json that says which answers the files follow


class Written(NamedTuple):
    """What only a folder's last summary knows."""

    digest: str | None = None  # None if there is no summary, or one of an older release
    notes: list[str] | None = None  # with those on reading the table

    @classmethod
    def in_folder(cls, folder: Path) -> "Written":
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            fields = json.loads((folder / SUMMARY).read_bytes())
            return cls(fields.get(_DIGEST), list(map(str, fields["notes"])))
        return cls()

    def is_behind(self, queue: Queue, has_news: bool) -> bool:
        """The digest also shows up a review that was killed. Without one, `has_news` decides."""
        return has_news if self.digest is None else self.digest != _digest(queue)

    def carried_into(self, summary: AuditSummary) -> AuditSummary:
        return summary if self.notes is None else replace(summary, notes=self.notes)


def write_results(
    files: Path, names: Collection[str], queue: Queue, summary: AuditSummary, ids: pl.Series | None
) -> None:
    """Those of `names` that this audit has, into the folder `files`."""
    for name, frame in _tables(queue, summary, ids).items():
        if name in names:
            with table_writer(files / name) as write:
                write(frame)
    if SUMMARY in names:
        write_json(files / SUMMARY, summary.as_dict() | {_DIGEST: _digest(queue)})
    if REPORT in names:
        from labelsieve.review.rendering import write_page  # Jinja is slow to import
        from labelsieve.review.report import audit_page

        write_page(summary, *audit_page(summary), files / REPORT)


def _digest(queue: Queue) -> str:
    rows = np.flatnonzero(queue.answers != UNANSWERED)
    return hashlib.sha256(np.c_[rows, queue.answers[rows]].astype("<i8").tobytes()).hexdigest()[:16]


def _tables(queue: Queue, summary: AuditSummary, ids: pl.Series | None) -> dict[str, pl.DataFrame]:
    findings, verdicts = queue.findings, queue.verdicts()
    naming = (findings.classes, tables.named_in_polars)
    columns = tables.verdict_columns(verdicts, findings.odd_rows, *naming)
    ranked = pl.DataFrame(columns, nan_to_null=True)
    frames = {RANKED: ranked[verdicts.ranking()]}
    if findings.detector is not None:
        rows = tables.flagged_rows(verdicts)
        near = tables.evidence_columns(findings.detector, rows, verdicts.given, *naming)
        frames[EVIDENCE] = pl.DataFrame(near)
    if findings.annotations is not None:
        voted = tables.consensus_columns(findings.annotations, verdicts.posterior, *naming)
        frames[CONSENSUS] = pl.DataFrame(voted, nan_to_null=True).sort(
            "worth", descending=True, maintain_order=True
        )
    if ids is not None:
        name = id_header(
            ids.name, [*(c for frame in frames.values() for c in frame.columns), "label"]
        )
        for frame in frames.values():
            frame.insert_column(1, ids.gather(frame["row"]).alias(name))
            if "near_row" in frame.columns:
                frame.insert_column(3, ids.gather(frame["near_row"]).alias(f"near_{name}"))
    if summary.annotators:
        frames[ANNOTATORS] = tables.annotator_table(summary.annotators)
    chances = pl.col("^(p_wrong|outlier_score|confidence|worth)$").round_sig_figs(6)
    return {name: frame.with_columns(chances) for name, frame in frames.items()}
