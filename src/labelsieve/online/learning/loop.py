"""Feeds blocks to a run, and keeps its files, its inbox and its checkpoint in step."""

import re
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io import Block, Forms, LabelReader, Live, read_blocks
from labelsieve.io.broker import START, Address, StreamReader, is_broker
from labelsieve.io.source import TableSource
from labelsieve.online import RADActive
from labelsieve.online.learning.inbox import UNDO_SECONDS, Asked, Inbox
from labelsieve.online.learning.order import LabelOrder, sorted_input, stays_sorted
from labelsieve.online.learning.outputs import Outputs, Targets
from labelsieve.online.learning.position import Position, changed_input
from labelsieve.online.learning.run import Rows, Run
from labelsieve.online.learning.state import INBOX, write_state

_USUAL_SECONDS = 5.0  # between checkpoints: the work that a crash may undo
_WORK_PER_CHECKPOINT = 30  # times as long as the last one took, so that they cost about 3%


def stream_of(source: TableSource) -> Address | None:
    return Address.of(source.path) if is_broker(source.path) else None


@dataclass(frozen=True)
class Setup:
    source: TableSource
    targets: Targets
    state: Path | None
    interval: float | None  # seconds between checkpoints
    drain: bool
    keep_order: bool
    has_person: bool  # questions go to the inbox

    @cached_property
    def stream(self) -> Address | None:
        return stream_of(self.source)

    @cached_property
    def is_live(self) -> bool:
        return bool(self.stream) or self.source.path == "-" or Path(self.source.path).is_fifo()

    @property
    def name(self) -> str:
        return str(self.stream or self.source.name)


class Stopped(Exception):
    pass


class Signals:
    """Ctrl-C and SIGTERM, put off until the run can stop between two blocks."""

    def __init__(self) -> None:
        self.caught: int | None = None

    @contextmanager
    def put_off(self) -> Iterator[None]:
        """A second signal acts at once."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        earlier = {number: signal.getsignal(number) or signal.SIG_DFL for number in numbers}

        def restore() -> None:
            for number, handler in earlier.items():
                signal.signal(number, handler)

        def catch(number: int, frame: Any) -> None:
            self.caught = number
            restore()

        for number in numbers:
            signal.signal(number, catch)
        try:
            yield
        finally:
            restore()


class Loop:
    def __init__(
        self,
        run: Run,
        setup: Setup,
        outputs: Outputs,
        on_rows: Callable[[pl.DataFrame, float | None], None],
        stack: ExitStack,
    ) -> None:
        self._run, self._job, self._setup, self._outputs = run, run.job, setup, outputs
        self._on_rows = on_rows
        self.signals, self._stack = Signals(), stack
        self._live = Live(self._job.habits, self._between_blocks) if setup.is_live else None
        self._reader: StreamReader | None = None
        if setup.stream is not None:
            name = setup.stream.stream
            after, passed = self._job.entries.get(name, START), self._job.entries_passed.get(name)
            self._reader = StreamReader(setup.stream, after, passed, setup.drain)
        self._order = LabelOrder()
        # A live stream that goes on shows only its latest rows.
        self._refuses_sorted = not (setup.keep_order or (setup.is_live and run.job.tracker.rows))
        self._may_read_ahead = self._refuses_sorted and not setup.is_live
        self._inbox: Inbox | None = None
        self._journal: deque[Asked] = deque()  # answers that were applied after the checkpoint
        self._reached = 0  # new answers wait until a restart has caught up with this row
        self._passed = Position()  # in a file that is being read again
        self._is_open = self._has_news = False
        # Not so amid a block, or after a row that may yet change.
        self._may_save = True
        self._due = time.monotonic() + (
            _USUAL_SECONDS if setup.interval is None else setup.interval
        )

    def learn_all(self) -> None:
        """Until the input ends or a signal comes."""
        setup, run, source = self._setup, self._run, self._setup.source
        if setup.is_live or setup.state:
            self._stack.enter_context(self.signals.put_off())
        forms = Forms(self._job.habits.units, is_settled=bool(self._job.tracker.rows))
        reading = run.roles.names(), source.ignore, source.options, run.note
        blocks = read_blocks(self._reader or source.path, *reading, live=self._live, forms=forms)
        self._feed_and_keep(self._stack.enter_context(closing(blocks)))
        if (caught := self.signals.caught) and not setup.is_live:
            run.note(f"Stopped after {self._job.tracker.rows:,} rows. Run the same again to go on.")
            raise KeyboardInterrupt if caught == signal.SIGINT else SystemExit(128 + caught)
        if not setup.is_live:
            self.refuse_sorted()
        if not (run.learner.classes_in_order or setup.state or caught):
            raise InputError(
                f"Column {source.label!r} has no labels, so there was nothing to learn."
            )

    def refuse_sorted(self) -> None:
        """Call at the input's end, since a stream in time order may well begin with long runs."""
        if self._refuses_sorted and self._order.is_sorted():
            raise sorted_input(self._setup.name, self._is_open and self._setup.state is not None)

    def _feed_and_keep(self, blocks: Iterator[Block]) -> None:
        """What was done since the last checkpoint is kept, also after a stop or bad input."""
        try:
            try:
                self._feed(blocks)
            except Stopped:
                pass
            finally:
                self._keep_all()
                self._log_counters()
        except OSError as error:
            if self._setup.state is None or isinstance(error, BrokenPipeError):
                raise
            raise InputError(
                f"{error}. The last good checkpoint in {str(self._setup.state)!r} is kept: mend "
                "that, and run the same again to go on from it."
            ) from error

    def _feed(self, blocks: Iterator[Block]) -> None:
        if self._reader:
            self._open()
        for block in blocks:
            rows = self._unlearned(self._read(block)) if block.height else None
            if rows:
                self._open()
                self._take(rows)
            self._set_rejects_aside()
            self._note_entries()
            self._outputs.publish()
            self._between_blocks()
        if self._is_kept_file() and self._passed.rows < self._job.position.rows:
            raise changed_input(self._setup.name, self._job.position)
        self._open()
        self._outputs.publish(wait=True)

    def _labels_read_again(self) -> Iterator[pl.Series]:
        source, label = self._setup.source, self._run.roles.label
        reader = LabelReader(source.labels, lambda message: None)
        for block in read_blocks(source.path, [label], source.ignore, source.options):
            yield reader.read(block.roles[label])

    def _read(self, block: Block) -> Rows:
        rows = self._run.read(block)
        self._order.see(rows.given)
        if block.share_read == 1:
            self.refuse_sorted()
        elif self._may_read_ahead:  # so that a long file, too, is refused before it is learned
            self._may_read_ahead = False
            if not self._order.is_mixed() and stays_sorted(self._labels_read_again()):
                raise sorted_input(self._setup.name, has_state=False)
        return rows

    def _note_entries(self) -> None:
        reader, stream, job = self._reader, self._setup.stream, self._job
        if reader is None or stream is None:
            return
        job.entries[stream.stream] = reader.last
        if reader.passed is not None:
            job.entries_passed[stream.stream] = reader.passed
        if reader.lost:
            job.counts.lost += reader.lost
            self._outputs.log("lost", {"entries": reader.lost, "row": job.tracker.rows})
            self._has_news = True

    def _keep_all(self) -> None:
        if self._may_save:
            self._set_rejects_aside()
        if self._is_open and self._may_save:
            self._apply_answers(seconds_old=0)
            if self._has_news:
                self._save()

    def _is_kept_file(self) -> bool:
        return self._setup.state is not None and not self._setup.is_live

    def _unlearned(self, rows: Rows) -> Rows:
        """Without those that an earlier run of the same file has learned."""
        learned = self._job.position
        if not self._is_kept_file() or self._passed.rows >= learned.rows:
            return rows
        count = learned.rows - self._passed.rows
        self._pass(rows[:count])
        if self._passed.rows == learned.rows and self._passed != learned:
            raise changed_input(self._setup.name, learned)
        return rows[count:]

    def _pass(self, rows: Rows) -> None:
        self._passed.advance(rows.block.features, [rows.given, rows.ids], rows.block.absent)

    def _open(self) -> None:
        if self._is_open:
            return
        setup, outputs, tracker = self._setup, self._outputs, self._job.tracker
        can_replay, lost = bool(self._reader) or not setup.is_live, 0
        if isinstance(setup.targets.out, Address):
            outputs.open_stream(setup.targets.out, self._between_blocks, self._run.note)
        elif setup.state is None:
            outputs.open_file()
        else:
            lost = outputs.open_growing_file(can_replay, setup.is_live)
        is_active = isinstance(self._run.learner, RADActive)
        if setup.state and (setup.has_person or (is_active and (setup.state / INBOX).exists())):
            self._inbox = Inbox(setup.state / INBOX, setup.name)
            self._stack.callback(self._inbox.close)
            self._journal += self._inbox.journal(after=self._job.answers_applied)
            self._reached = self._inbox.reached()
            if not can_replay:
                self._inbox.forget_learning(tracker.rows)
                lost = max(lost, self._reached - tracker.rows)
        if lost:
            self._run.note(
                f"The learner has lost {lost:,} rows that came after its last checkpoint."
            )
            tracker.skip(lost)
        self._is_open = self._has_news = True
        if not can_replay:  # so that a restart knows the results for its own
            self._save()

    def _take(self, rows: Rows) -> None:
        if not (rows.block.is_cut_short and self._is_kept_file()):
            self._learn(rows)
            return
        # Its writer may still add to the last row, so that is left to be done again.
        self._learn(rows[:-1])
        self._keep_all()
        self._inbox = None
        self._learn(rows[-1:])
        self._may_save = False

    def _learn(self, rows: Rows) -> None:
        may_save, self._may_save, done = self._may_save, False, 0
        while done < len(rows):
            self._apply_answers(UNDO_SECONDS)
            stop = len(rows)
            if self._journal:
                stop = min(stop, done + self._journal[0].applied_at - self._job.tracker.rows)
            for results in self._run.take(rows[done:stop]):
                entries = None
                if self._reader:
                    entries = self._reader.entries_at(rows.block[done : done + len(results)].lines)
                self._outputs.write(results, entries)
                self._on_rows(results, rows.block.share_read)
                done += len(results)
        if self._inbox is not None and self._run.asked:
            self._inbox.post(self._run.asked, self._run.learner.classes_in_order)
        self._run.asked.clear()
        if self._is_kept_file():
            self._pass(rows)
            self._job.position = copy(self._passed)
        self._may_save, self._has_news = may_save, True

    def _apply_answers(self, seconds_old: float) -> None:
        rows, journal = self._job.tracker.rows, self._journal
        if self._inbox is not None and not journal and rows >= self._reached:
            journal += self._inbox.take_answers(rows, seconds_old)
        may_save, self._may_save = self._may_save, False
        while journal and journal[0].applied_at <= rows:
            self._run.apply(journal.popleft())
            self._has_news = True
        self._may_save = may_save

    def _set_rejects_aside(self) -> None:
        if not (self._live and self._live.rejects):
            return
        records = [reject._asdict() for reject in sorted(self._live.rejects)]
        self._live.rejects.clear()
        if not self._job.counts.rejected:
            self._run.note(f"Malformed records are set aside in {self._outputs.rejects}.")
        self._job.counts.rejected += len(records)
        if self._reader:
            entries = self._reader.entries_at(pl.Series([record.pop("line") for record in records]))
            records = [{"entry": entry, **one} for entry, one in zip(entries, records, strict=True)]
            for record in records:  # a line is only a place in one batch
                record["reason"] = re.sub(r"^Line \d+", "The entry", record["reason"])
        self._outputs.set_aside(records, repeats=bool(self._reader))
        self._has_news = True

    def _between_blocks(self) -> None:
        if self.signals.caught:
            raise Stopped
        if self._is_open and self._may_save:
            self._apply_answers(UNDO_SECONDS)
            if self._has_news and time.monotonic() >= self._due:
                self._save()
                self._log_counters()

    def _save(self) -> None:
        start, run = time.monotonic(), self._run
        if self._setup.state is not None:
            self._may_save = False
            self._outputs.sync()
            write_state(
                self._setup.state, run.learner, replace(run.job, pending=run.pending.held())
            )
            self._may_save = True
        now = time.monotonic()
        usual = max(_USUAL_SECONDS, _WORK_PER_CHECKPOINT * (now - start))
        self._due = now + (usual if self._setup.interval is None else self._setup.interval)
        self._has_news = False

    def _log_counters(self) -> None:
        if self._is_open and self._setup.targets.counters is not None:
            counters = self._run.summary("", "").counters()
            self._outputs.log(
                "counters", counters | {"noise_rate_now": round(self._run.learner.noise_rate_, 4)}
            )
