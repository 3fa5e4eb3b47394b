"""Learn from a file, a pipe or a Redis stream."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from labelsieve.errors import InputError, Notes
from labelsieve.io import (
    LabelReader,
    Matching,
    ReadOptions,
    Spellings,
    guarding,
    ignored_columns,
    loose_name,
    permissions_of,
    read_blocks,
    stacked,
)
from labelsieve.io.source import TableSource
from labelsieve.online import Event, Learner, RADActive
from labelsieve.online._active import Oracle
from labelsieve.online.checkpoints import described
from labelsieve.online.learning.job import Job
from labelsieve.online.learning.loop import Loop, Setup, stream_of
from labelsieve.online.learning.order import LabelOrder
from labelsieve.online.learning.outputs import Outputs, Targets
from labelsieve.online.learning.run import Roles, Run
from labelsieve.online.learning.screening import Screen, Screened
from labelsieve.online.learning.state import locked, own_files, read_state, writing_alone
from labelsieve.online.learning.summary import StreamSummary
from labelsieve.online.learning.tracker import Tracker
from labelsieve.online.methods import learner_named


def learn(
    source: str | Path,
    label: str,
    *,
    method: str | Learner = "voting",
    id: str | None = None,
    pending: int = 100_000,
    truth: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    keep_order: bool = False,
    trusted: str | Path | None = None,
    ask: float | Literal["all"] | None = None,
    ask_at_random: bool = False,
    oracle: str | Oracle | None = None,
    out: str | Path | None = None,
    state: str | Path | None = None,
    checkpoint_every: float | None = None,
    rejects: str | Path | None = None,
    counters: str | Path | None = None,
    drain: bool = False,
    seed: int = 0,
    labels: Matching = "auto",
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    on_rows: Callable[[pl.DataFrame, float | None], None] = lambda rows, share_read: None,
    on_note: Callable[[str], None] = lambda message: None,
    on_event: Callable[[Event], None] = lambda event: None,
) -> StreamSummary:
    """Predict each row of a table, then learn from it: the Python form of `labelsieve learn`.

    The figures are prequential: each row is scored before its label is learned.

    Parameters
    ----------
    source : str or Path
        A file, `-` for standard input, or `redis://host/stream`.
    label : str
        The column of labels, some of which may be wrong or blank.
    method : str or Learner, default="voting"
        A name, as for `--method`, or a learner, which is trained in place on labels as text.
    id : str, optional
        With this column, a row with no label waits for a later record to bring one.
    pending : int, default=100_000
        The most rows that wait at a time.
    truth : str, optional
        A column of true classes. It is used for scoring only.
    ignore : sequence of str, optional
        Columns that are not features.
    use : sequence of str, optional
        Columns that are features, though they seem to be ids or to give the label away.
    keep_order : bool, default=False
        Learn rows that are sorted by class, which are otherwise refused.
    trusted : str or Path, optional
        A table of rows whose labels are known to be right, to learn first.
    ask : float or "all", optional
        The share of labelled rows that may go to an expert, or `"all"` for every doubtful one.
    ask_at_random : bool, default=False
        Ask as often, but about random rows, as a control.
    oracle : str or callable, optional
        The expert: a column of true classes, or a function as for `RADActive`. With neither,
        questions wait in `state` for `StreamReview`.
    out : str or Path, optional
        A file for `row, predicted, confidence, p_wrong`, or a Redis stream.
    state : str or Path, optional
        A folder of checkpoints, from which the same call goes on.
    checkpoint_every : float, optional
        The seconds between checkpoints. By default 5, or more if they are slow to write.
    rejects, counters : str or Path, optional
        JSON Lines files, for a live stream's malformed records and for counters and events.
    drain : bool, default=False
        Stop at the end of a Redis stream, and do not wait for more.
    seed : int, default=0
        Fixes a learner that is given by name, and the random questions.
    labels : {"auto", "loose", "exact"}, default="auto"
        `"loose"` takes `Billing` and `billing ` for one class, and `"exact"` for two. `"auto"` is
        loose, but stops if the features of the first block tell two spellings apart.
    options : ReadOptions, optional
        How to read the file, where that should not be detected.
    on_rows : callable, optional
        Called with each block of results, and the share of the input read if that is known.
    on_note, on_event : callable, optional
        Called with each remark on the input, and with each change as it is found and named.

    Returns
    -------
    StreamSummary

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(1000, thresholds=[8])
    >>> pl.DataFrame(X).with_columns(label=y).write_csv("stream.csv")
    >>> summary = learn("stream.csv", "label", out="predictions.csv")
    >>> summary.rows, summary.measures.accuracy_given > 0.9
    (1000, True)
    """
    ignore, state = ignored_columns(ignore, label), None if state is None else Path(state)
    table = TableSource.of(
        source, label, id=id, ignore=ignore, use=use, labels=labels, options=options
    )
    roles = Roles(label, id, truth, oracle if isinstance(oracle, str) else None)
    targets = Targets.of(out, rejects, counters, stream_of(table), state)
    learner = learner_named(method, seed) if isinstance(method, str) else method
    oracle = oracle or getattr(learner, "oracle", None)
    asks = ask is not None or isinstance(learner, RADActive)
    _check_expert(asks, oracle, ask_at_random, state)
    has_person = asks and oracle is None
    setup = Setup(table, targets, state, checkpoint_every, drain, keep_order, has_person)
    settings = {
        "label": loose_name(label),
        "id": id and loose_name(id),
        "method": method.lower() if isinstance(method, str) else _name_of(learner),
        "seed": seed,
        "labels": labels,
    }

    with ExitStack() as stack:
        _claim_files(setup, trusted, learner, stack)
        if saved := state and read_state(state):
            earlier, job = saved
            job.refuse_other(settings, str(state))
            learner = _resumed(learner, earlier)
        else:
            job = _new_job(learner, settings, table, roles, trusted, on_note)
        if ask is not None:
            learner = _asking(learner, ask, ask_at_random, seed)
        outputs, note = Outputs(targets, job, stack), Notes(on_note, job.notes)

        def tell(event: Event) -> None:
            outputs.log("event", event.as_dict())
            on_event(event)

        expert = oracle if callable(oracle) else None
        run = Run(learner, job, roles, table.use, expert, pending, note, tell)
        loop = Loop(run, setup, outputs, on_rows, stack)
        loop.learn_all()
        permissions = permissions_of([])  # those of every input that is being guarded
    if setup.is_live and not loop.signals.caught:  # its results stay, as it cannot be read again
        loop.refuse_sorted()
    if len(classes := learner.classes_in_order) == 1:
        note(f"Every label is {classes[0]!r}. With one class, no wrong label can be found.")
    name = method if isinstance(method, str) else type(method).__name__
    return replace(run.summary(setup.name, name), permissions=permissions)


def _claim_files(
    setup: Setup, trusted: str | Path | None, learner: Learner, stack: ExitStack
) -> None:
    """Until `stack` closes, they are this learner's alone, and as private as the inputs."""
    state, files = setup.state, setup.targets.files(setup.is_live)
    inputs = [None if setup.stream else setup.source.path, trusted]
    stack.enter_context(guarding(files, [*inputs, *(own_files(state) if state else ())]))
    if state is not None:
        described(learner)  # refuses one that cannot be saved
        stack.enter_context(locked(state))
    for path in files:
        stack.enter_context(writing_alone(path))


def _new_job(
    learner: Learner,
    settings: dict[str, Any],
    source: TableSource,
    roles: Roles,
    trusted: str | Path | None,
    on_note: Callable[[str], None],
) -> Job:
    """The `trusted` table is learned first. It is no stream, so it is shuffled if it is sorted."""
    spellings, note = Spellings(), Notes(on_note)
    if trusted is not None:
        options, others = replace(source.options, sheet=None), [*roles.names()[1:], *source.ignore]
        blocks = list(read_blocks(trusted, [roles.label], (), options, note, others))
        features = stacked([block.features for block in blocks], blocks[0].absent)
        reader = LabelReader(source.labels, note, spellings)
        labels = pl.concat(reader.read(block.roles[roles.label]) for block in blocks)
        order, screen = LabelOrder(), Screen(Screened(), source.use, note)
        order.see(labels)
        if order.is_sorted():
            shuffled = np.random.default_rng(0).permutation(len(labels))
            features, labels = features[shuffled], labels[shuffled]
        screen.see(features, labels, None, is_last=True)
        learner.partial_fit(screen.kept(features), labels, trusted=True)
    return Job(settings, Tracker(learner.noise_counts()), spellings, note.all)


def _resumed(learner: Learner, saved: Learner) -> Learner:
    """The caller's learner takes on what the saved one knows, and keeps its own way of asking."""
    inner, saved_inner = (getattr(one, "model", one) for one in (learner, saved))
    vars(inner).update(vars(saved_inner))
    is_active = isinstance(learner, RADActive)
    if not isinstance(saved, RADActive):
        return learner
    # With no budget, the open questions can still be answered.
    active = learner if is_active else RADActive(inner, budget=0, seed=saved.seed)
    active._restore(saved._learned())
    return active


def _asking(learner: Learner, ask: float | Literal["all"], at_random: bool, seed: int) -> RADActive:
    active = learner if isinstance(learner, RADActive) else RADActive(learner, seed=seed)
    return active.with_budget(None if ask == "all" else ask, "random" if at_random else "doubt")


def _name_of(learner: Learner) -> str:
    return repr(learner.model if isinstance(learner, RADActive) else learner)


def _check_expert(asks: bool, oracle: object, at_random: bool, state: Path | None) -> None:
    if asks and oracle is None and state is None:
        raise InputError(
            "--ask needs an expert. Add --state DIR and answer with `labelsieve review DIR`, or "
            "simulate one with --oracle COLUMN."
        )
    if not asks and (oracle is not None or at_random):
        raise InputError("An expert needs a budget. Add --ask 0.05, for 5% of the rows.")
