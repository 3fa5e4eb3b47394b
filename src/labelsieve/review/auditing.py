"""Makes an `Audit`: of a table in memory, or of a file into a folder."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from labelsieve.cluster import using
from labelsieve.errors import Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.matching import typed_columns
from labelsieve.features.measurements import refuse_whole_measurements
from labelsieve.features.preparing import Choices
from labelsieve.io import Matching, ReadOptions, guarding, pairs_rows
from labelsieve.io.source import TableSource, source_name
from labelsieve.review import batches, following
from labelsieve.review import folder as stored
from labelsieve.review.audit import Audit
from labelsieve.review.folder import (
    ANNOTATORS,
    CONSENSUS,
    EVIDENCE,
    RANKED,
    SUMMARY,
    Manifest,
)
from labelsieve.review.judging import cells_in_memory, judged, label_name
from labelsieve.review.results import write_results
from labelsieve.review.summary import AuditSummary
from labelsieve.review.suspects import Pictures


@pairs_rows
def audit(
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    seed: int = 0,
    *,
    proba: Any = None,
    votes: Any = None,
    use: Sequence[Hashable] = (),
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    trust_class: Any = None,
    filter: Any = None,
    cluster: Any = None,
) -> Audit:
    """Find the labels that are likely wrong.

    Parameters
    ----------
    X
        A pandas or Polars frame, an array, a sparse matrix, a list of dicts or a list of texts.
    y
        A label for each row. None, NaN and blank text are no label.
    groups
        A group for each row, such as its customer. Rows of a group do not vouch for each other.
    seed
        Fixes all random choices.
    proba
        Out-of-sample probabilities of your own model, to judge by instead of `X`: a frame with a
        column for each class, or an array with its columns in the order of the sorted classes.
    votes
        A frame with the columns `row` (a position), `annotator` and `vote`. Then `y` or `X` may
        be left out; without `y`, the majority's labels are audited.
    use
        Columns to use although they look like an id or a copy of the label.
    embed
        Pretrained models for the columns of free text or of image paths.
    images
        The folder or archive that those paths start from.
    trust_class
        A class, or a list of them, whose labels are known to be right, such as confirmed fraud.
        Those rows are never flagged or offered for review. Other rows may still belong to it.
    filter
        One of `filters.ALL`, or its name, to say which rows are `flagged` and come first.
    cluster
        The address of a Dask scheduler, or a `Client`, to grow the trees and score the rows on.

    Returns
    -------
    Audit

    References
    ----------
    Votes follow Dawid and Skene (1979), "Maximum likelihood estimation of observer error-rates
    using the EM algorithm".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> found = audit(X, y)
    >>> found.flagged.nonzero()[0].tolist(), int(found.suggested[7])
    ([7], 0)
    """
    refuse_whole_measurements(X, y)
    columns, choices = None if X is None else typed_columns(X), Choices.of(use, embed, images)
    source = TableSource.of(
        "-", label_name(y), use=use, embed=embed, images=images, trust_class=trust_class
    )
    with using(cluster):
        findings = judged(
            columns, y, groups, seed, choices, proba, votes, filter, source.trust_class
        )
    like = X if X is not None else proba if hasattr(proba, "columns") else y
    return Audit(
        findings,
        Manifest(source, seed, findings.filter),
        cells_in_memory(columns or (), source),
        index=like.index if hasattr(like, "iloc") else None,
    )


def audit_file(
    source: str | Path,
    label: str | None = None,
    *,
    out: str | Path = "labelsieve-audit",
    against: str | Path | None = None,
    id: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    proba: str | Path | None = None,
    votes: str | Path | None = None,
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    trust_class: Any = None,
    filter: str | None = None,
    cluster: Any = None,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    pictures: Pictures | None = None,
    on_note: Callable[[str], None] = lambda message: None,
    on_progress: Progress = lambda done, count: None,
) -> AuditSummary:
    """Audit a file into a folder: the Python form of `labelsieve audit`.

    Parameters
    ----------
    source
        A table, `-` for standard input, or a folder or archive of images.
    label
        The column of labels. Images and votes do without.
    out
        The folder. Answers that it holds are carried over to the table as it is now.
    against
        The folder of an earlier audit. The table is then a new batch, which is read with that
        audit's options and judged as by `Audit.check`.
    id
        The column that names each row. It is never a feature.
    group
        A column, such as the customer, whose rows do not vouch for each other.
    ignore
        Columns to leave out. They reach no file.
    use, embed, images
        As for `audit`.
    proba, votes
        A file of your own model's out-of-fold probabilities, or of annotators' votes.
    trust_class, filter, cluster, seed
        As for `audit`.
    labels
        `"loose"` takes `Billing` and `billing ` for one class, and `"exact"` for two. `"auto"` is
        loose, but stops where the features tell two spellings apart.
    options
        How to read the file.
    pictures
        As for `Audit.summary`.
    on_note, on_progress
        Called with each remark on the input, and with the items embedded so far and in all.

    Returns
    -------
    AuditSummary
        What `summary.json` holds. `write_report` makes the page from it, and `Audit.load` opens
        the audit itself. Its `gate(0.12).failed` is what `--fail-above 0.12` goes by.

    Examples
    --------
    >>> import labelsieve as ls
    >>> import polars as pl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> pl.DataFrame(X).with_columns(species=y).write_csv("iris.csv")
    >>> ls.audit_file("iris.csv", "species", out="iris-audit").flagged
    1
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
        trust_class=trust_class,
    )
    names = [RANKED, SUMMARY, EVIDENCE, *([CONSENSUS, ANNOTATORS] if votes else ())]
    inputs = [*table.files, *batches.files_of(against, folder)]
    if against is not None and filter is not None:
        raise batches.refused("filter")
    with guarding(stored.outputs_in(folder, *names), inputs):
        with using(cluster):
            if against is None:
                findings, read, manifest = following.audited_file(
                    table, seed, filter, note, on_progress
                )
            else:
                old = Audit.load(against, on_note=note, on_progress=on_progress)
                precedent = old.precedent(note, repr(source_name(Path(against))))
                findings, read, manifest = batches.judged_batch_file(
                    precedent, replace(old.manifest, seed=seed), table, note, on_progress
                )
        found = Audit(findings, manifest, read.cells(), read.keys())
        with found.writing_to(folder, read.keys, note) as files:
            summary = found.summary(table.name, pictures=pictures)
            summary = replace(summary, notes=note.all, folder=str(folder))
            write_results(files, names, found.queue, summary, read.ids)
    return summary
