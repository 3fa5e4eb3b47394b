"""The answers in an audit's folder, as they apply to the table as it is now."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.auditing import NONE_OF_THESE, UNANSWERED, UNSURE, Draw, Queue
from labelsieve.data import loose_label
from labelsieve.data.rewriting import LabelledFile
from labelsieve.errors import InputError
from labelsieve.workflows._answer_log import AnswerLog, Event
from labelsieve.workflows._audited import Audited
from labelsieve.workflows._labelled import read_as_stored
from labelsieve.workflows._recipe import Recipe
from labelsieve.workflows._row_keys import RowKey, RowKeys, is_same_label

ANSWERS = "answers.sqlite"

_KINDS = {UNSURE: "unsure", NONE_OF_THESE: "none"}
_CODES = {kind: code for code, kind in _KINDS.items()}
_ANSWER_KINDS = ("class", *_CODES)


class AnswerBook:
    """A ticket stands for a row in the log. Its events are played in order, as they are added."""

    def __init__(
        self,
        folder: Path,
        file: LabelledFile,
        ids: pl.Series | None,
        labels: pl.Series,
        classes: Sequence[str],
        note: Callable[[str], None],
    ) -> None:
        if len(file.cells) != len(labels):
            raise InputError("The table changed while it was being read. Run the command again.")
        columns = [name for name in file.cells.columns if name != file.label]
        self._keys = RowKeys(file.cells, columns, ids, labels)
        self.population = self._keys.population()
        table = {"columns": json.dumps(columns), "population": self.population}
        self.log = AnswerLog(folder / ANSWERS, table)
        if not table.items() <= self.log.settings.items():
            self.log.start_over_if_unused(table)
        if (known := json.loads(self.log.settings["columns"])) != columns:
            self._keys = RowKeys(file.cells, known, ids, labels)
            self.population = self._keys.population()
        self.file, self.classes = file, list(classes)
        self._codes = {loose_label(name): code for code, name in enumerate(classes)}
        self._codes |= {name: code for code, name in enumerate(classes)}
        self.answers = np.full(len(labels), UNANSWERED, np.int32)
        self.is_sent, self.is_random = np.zeros((2, len(labels)), bool)
        self.events: list[Event] = []
        self._tickets: list[tuple[RowKey, int | None]] = []  # and the row of each
        self._ticket_of: dict[int, int] = {}
        self._standing: dict[int, list[Event]] = defaultdict(list)  # each ticket's answers
        self._for_queue: list[Draw | tuple[int, int]] = []
        try:
            self._read()
            self._check_fit(folder, note)
        except InputError:
            self.close()
            raise

    @classmethod
    def of_audit(
        cls, folder: Path, recipe: Recipe, audited: Audited, note: Callable[[str], None]
    ) -> "AnswerBook":
        if recipe.source == "-":
            raise InputError(
                f"{str(folder)!r} holds answers, which need the table as a file. Pass it as one, "
                "or choose another --out."
            )
        findings = audited.audit.findings
        labels = pl.Series([*findings.class_names, None]).gather(findings.verdicts.given)
        return cls(
            folder, read_as_stored(recipe), audited.table.ids, labels, findings.class_names, note
        )

    def close(self) -> None:
        self.log.close()

    def catch_up(self, queue: Queue) -> None:
        """Tell `queue` of all that has been added, also by other processes."""
        self._read()
        for news in self._for_queue:
            if isinstance(news, Draw):
                queue.record_draw(news)
            else:
                queue.record(*news)
        self._for_queue.clear()

    def ticket(self, row: int) -> int:
        """While writing."""
        if row not in self._ticket_of:
            self.log.add_ticket(self._keys.key_of(row))
            self._read()
        return self._ticket_of[row]

    def answer_event(self, ticket: int, code: int, source: str, batch: int) -> Event:
        name = self.classes[code] if code >= 0 else None
        return Event(ticket, _KINDS.get(code, "class"), name, source, batch)

    def last_answers_of(self, source: str) -> list[Event]:
        """The last batch from `source` that has not been undone."""
        own = [
            event
            for events in self._standing.values()
            for event in events
            if event.source == source
        ]
        last = max((event.batch or 0 for event in own), default=None)
        return [event for event in own if event.batch == last]

    def first_labels(self) -> NDArray[np.int32]:
        """The class that each row had when it got its ticket, or -1."""
        labels = np.full(len(self.answers), -1, np.int32)
        for key, row in self._tickets:
            if row is not None and key.given is not None:
                labels[row] = self._class_code(key.given)
        return labels

    def row_of(self, ticket: int) -> int | None:
        return self._tickets[ticket - 1][1]

    def code_name(self, ticket: int) -> str:
        """Letters keep a spreadsheet from retyping it, and a check ties it to this folder."""
        check = hashlib.blake2b(f"{self.log.settings['secret']} {ticket}".encode(), digest_size=4)
        return f"T{ticket}x{check.hexdigest()}"

    def ticket_named(self, name: str) -> int:
        found = re.fullmatch(r"(?i)T(\d{1,9})x\w+", name.strip())
        if (
            not found
            or self.code_name(int(found[1])).lower() != name.strip().lower()
            or int(found[1]) > len(self._tickets)
        ):
            raise InputError(f"{name[:40]!r} is not a review code that this folder gave out.")
        return int(found[1])

    def _read(self) -> None:
        keys, events = self.log.after(len(self._tickets), len(self.events))
        for key in keys:
            self._tickets.append((key, row := self._keys.claim(key)))
            if row is not None:
                self._ticket_of[row] = len(self._tickets)
        for event in events:
            self.events.append(event)
            self._play(event)

    def _play(self, event: Event) -> None:
        row, standing = self.row_of(event.ticket), self._standing[event.ticket]
        if event.kind in _ANSWER_KINDS:
            standing.append(event)
        elif event.kind == "undone":
            standing[:] = [answer for answer in standing if answer.batch != event.batch]
        if row is None:
            return
        if event.kind == "drawn":
            self.is_random[row] = True
            if event.value == self.population:  # else it is no fair sample of these rows
                self._for_queue.append(Draw(row, event.guess or 0, event.mean_guess or 0))
        elif event.kind in ("sent", "returned"):
            self.is_sent[row] = event.kind == "sent"
        else:
            self.answers[row] = self._code_of(standing[-1]) if standing else UNANSWERED
            self._for_queue.append((row, int(self.answers[row])))

    def _code_of(self, answer: Event) -> int:
        return _CODES[answer.kind] if answer.value is None else self._class_code(answer.value)

    def _class_code(self, name: str) -> int:
        return self._codes.get(name, self._codes.get(loose_label(name), UNANSWERED))

    def _check_fit(self, folder: Path, note: Callable[[str], None]) -> None:
        """Another table may well have the same ids, but not the same cells or labels with them."""
        found = [
            (number, key, row)
            for number, (key, row) in enumerate(self._tickets, 1)
            if row is not None
        ]
        same_cells = sum(self._keys.has_content(row, key) for _, key, row in found)
        same_labels = sum(
            any(
                is_same_label(self._keys.labels[row], label)
                for label in [key.given, *(a.value for a in self._standing[number][-1:])]
            )
            for number, key, row in found
        )
        answered = [ticket for ticket, answers in self._standing.items() if answers]
        if self._tickets and (
            not found or (same_cells < len(found) / 2 and same_labels < 0.9 * len(found))
        ):
            raise InputError(
                f"The answers in {str(folder)!r} are for other rows than this table's. If it is "
                "another table, give it another folder. Without --id, rows go by their cells."
            )
        rows = map(self.row_of, answered)
        if lost := sum(row is None or self.answers[row] == UNANSWERED for row in rows):
            note(
                f"Answers for rows or classes that the table no longer has are kept, but not used. "
                f"There are {lost:,}. Without --id, an edited row counts as another."
            )
