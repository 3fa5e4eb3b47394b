"""Learn from a file, a pipe or a Redis stream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from labelsieve.errors import InputError, Notes
from labelsieve.io import (
    Forms,
    LabelReader,
    Matching,
    ReadOptions,
    Spellings,
    as_names,
    guarding,
    ignored_columns,
    loose_name,
    read_blocks,
)
from labelsieve.io.broker import Address, is_broker
from labelsieve.io.source import checked_path, source_name
from labelsieve.online import Event, Learner, RADActive
from labelsieve.online._active import Oracle
from labelsieve.online.checkpoints import described
from labelsieve.online.learning.appending import check_appendable
from labelsieve.online.learning.job import Job
from labelsieve.online.learning.locks import writing_alone
from labelsieve.online.learning.loop import Loop, Setup
from labelsieve.online.learning.outputs import OUTPUT_KINDS, Outputs, Targets
from labelsieve.online.learning.run import Roles, Run
from labelsieve.online.learning.state import REJECTS, locked, own_files, read_state
from labelsieve.online.learning.stopping import Stopped
from labelsieve.online.learning.summary import StreamSummary
from labelsieve.online.learning.tracker import Tracker
from labelsieve.online.learning.trusted import learn_trusted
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

    Parameters
    ----------
    source
        A file, `-` for standard input, or `redis://host/stream`.
    label
        The column of labels, some of which may be wrong or blank.
    method
        A name, as for `--method`, or a learner, which is trained in place on labels as text.
    id, pending
        With this column, up to `pending` unlabelled rows wait for a later record to label them.
    truth
        A column of true classes. It is used for scoring only.
    ignore
        Columns that are not features.
    use
        Columns that are features, though they seem to be ids or to give the label away.
    keep_order
        Learn rows that are sorted by class, which are otherwise refused.
    trusted
        A table of rows whose labels are known to be right, to learn first.
    ask, ask_at_random
        The share of labelled rows that may go to an expert, or `"all"` for every doubtful one.
    oracle
        The expert: a column of true classes, or a function as for `RADActive`. With neither,
        questions wait in `state` for `StreamReview`.
    out
        A file for `row, predicted, confidence, p_wrong`, or a Redis stream.
    state, checkpoint_every
        A folder of checkpoints, from which the same call goes on, and the seconds between them.
    rejects, counters
        JSON Lines files, for a live stream's malformed records and for counters and events.
    drain
        Stop at the end of a Redis stream, and do not wait for more.
    labels
        `"loose"` takes `Billing` and `billing ` for one class, and `"exact"` for two. `"auto"` is
        loose, but stops if the features of the first block tell two spellings apart.
    on_rows
        Called with each block of results, and the share of the input read if that is known.
    on_note, on_event
        Called with each remark on the input, and with each change as it is found and named.
    """
    ignore, state = ignored_columns(ignore, label), None if state is None else Path(state)
    use, source = as_names(use), checked_path(source)
    roles = Roles(label, id, truth, oracle if isinstance(oracle, str) else None)
    if id is not None and loose_name(id) == loose_name(label):
        raise InputError(f"{label!r} is the label, so it cannot be the id.")
    stream = Address.of(str(source)) if is_broker(source) else None
    is_live = bool(stream) or source == "-" or Path(source).is_fifo()
    targets = _targets(out, rejects, counters, stream, state)
    inputs = [None if stream else source, trusted, *(own_files(state) if state else ())]
    written = [targets.out, targets.rejects if is_live else None, targets.counters]
    files = {
        path: kind
        for path, kind in zip(written, OUTPUT_KINDS, strict=True)
        if isinstance(path, Path)
    }
    learner = learner_named(method, seed) if isinstance(method, str) else method
    oracle = oracle or getattr(learner, "oracle", None)
    asks = ask is not None or isinstance(learner, RADActive)
    _check_expert(asks, oracle, ask_at_random, state)
    settings = {
        "label": loose_name(label),
        "id": id and loose_name(id),
        "method": method.lower() if isinstance(method, str) else _name_of(learner),
        "seed": seed,
        "labels": labels,
    }

    with ExitStack() as stack:
        stack.enter_context(guarding(files, inputs))
        if state is not None:
            described(learner)  # refuses one that cannot be saved
            stack.enter_context(locked(state))
        for path in files:
            stack.enter_context(writing_alone(path))
        saved = state and read_state(state)
        if saved:
            earlier, job = saved
            job.refuse_other(settings, str(state))
            learner, note = _resumed(learner, earlier), Notes(on_note, job.notes)
        else:
            spellings, note = Spellings(), Notes(on_note)
            if trusted is not None:
                reader, others = LabelReader(labels, note, spellings), [*roles.names()[1:], *ignore]
                learn_trusted(learner, trusted, label, reader, others, use, options, note)
            job = Job(settings, Tracker(learner.noise_counts()), spellings, note.all)
        if ask is not None:
            budget, selection = (
                None if ask == "all" else ask,
                "random" if ask_at_random else "doubt",
            )
            active = learner if isinstance(learner, RADActive) else RADActive(learner, seed=seed)
            learner = active.with_budget(budget, selection)
        outputs = Outputs(targets, job, stack)

        def tell(event: Event) -> None:
            outputs.log("event", event.as_dict())
            on_event(event)

        expert = oracle if callable(oracle) else None
        run = Run(learner, job, roles, use, expert, pending, note, tell)
        name, has_person = str(stream or source_name(source)), asks and oracle is None
        setup = Setup(
            name,
            stream,
            is_live,
            drain,
            targets,
            state,
            checkpoint_every,
            has_person,
            # A live stream that goes on shows only its latest rows.
            not (keep_order or (is_live and job.tracker.rows)),
            partial(_labels_of, source, label, ignore, labels, options),
            on_rows,
            note,
        )
        loop = Loop(run, setup, outputs, stack)
        if is_live or state:
            stack.enter_context(loop.signals.put_off())
        forms = Forms(job.habits.units, is_settled=bool(job.tracker.rows))
        blocks = read_blocks(
            loop.reader or source, roles.names(), ignore, options, note, live=loop.live, forms=forms
        )
        _feed(loop, stack.enter_context(closing(blocks)), state)
        if loop.signals.caught and not is_live:
            on_note(f"Stopped after {job.tracker.rows:,} rows. Run the same again to go on.")
            loop.signals.pass_on()
        if not is_live:
            loop.refuse_sorted()
        classes = learner.classes_in_order
        if not (classes or state or loop.signals.caught):
            raise InputError(f"Column {label!r} has no labels, so there was nothing to learn.")
    if is_live and not loop.signals.caught:  # its results stay, as it cannot be read again
        loop.refuse_sorted()
    if len(classes) == 1:
        note(f"Every label is {classes[0]!r}. With one class, no wrong label can be found.")
    return run.summary(name, method if isinstance(method, str) else type(method).__name__)


def _labels_of(
    source: str | Path, label: str, ignore: Sequence[str], matching: Matching, options: ReadOptions
) -> Iterator[pl.Series]:
    reader = LabelReader(matching, lambda message: None)
    for block in read_blocks(source, [label], ignore, options):
        yield reader.read(block.roles[label])


def _feed(loop: Loop, blocks: Any, state: Path | None) -> None:
    try:
        try:
            loop.feed(blocks)
        except Stopped:
            pass
        finally:
            loop.finish()
    except OSError as error:
        if state is None or isinstance(error, BrokenPipeError):
            raise
        raise InputError(
            f"{error}. The last good checkpoint in {str(state)!r} is kept: mend that, and run the "
            "same again to go on from it."
        ) from error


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


def _name_of(learner: Learner) -> str:
    return repr(learner.model if isinstance(learner, RADActive) else learner)


def _targets(
    out: str | Path | None,
    rejects: str | Path | None,
    counters: str | Path | None,
    stream: Address | None,
    state: Path | None,
) -> Targets:
    target: Path | Address | None
    if is_broker(out):
        target = Address.of(str(out))
        if stream is None or target == stream:
            raise InputError("Results go to Redis only from Redis, and to another stream.")
    elif out is None:
        target = stream and Address(stream.server, stream.host, f"{stream.stream}:predictions")
    else:
        target = None if str(out) == "-" else Path(out)
    if state and isinstance(target, Path) and (target.is_file() or not target.exists()):
        check_appendable(target)
    set_aside = Path(rejects) if rejects else state and state / REJECTS
    return Targets(target, set_aside, Path(counters) if counters else None)


def _check_expert(asks: bool, oracle: object, at_random: bool, state: Path | None) -> None:
    if asks and oracle is None and state is None:
        raise InputError(
            "--ask needs an expert. Add --state DIR and answer with `labelsieve review DIR`, or "
            "simulate one with --oracle COLUMN."
        )
    if not asks and (oracle is not None or at_random):
        raise InputError("An expert needs a budget. Add --ask 0.05, for 5% of the rows.")
