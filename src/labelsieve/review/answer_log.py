"""What reviewers were asked and what they said: a log in SQLite that is only added to."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from labelsieve.io.database import Database

EVENTS = """CREATE TABLE events (
    number INTEGER PRIMARY KEY, ticket INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT,
    source TEXT, asked INTEGER, batch INTEGER, label TEXT, guess REAL, mean_guess REAL,
    at REAL NOT NULL)"""
_COLUMNS = "ticket, kind, value, source, asked, batch, label, guess, mean_guess, at, number"

ANSWER_KINDS = ("class", "unsure", "none")
# A page that was killed never gives its row back, so that is held no longer than a short break.
_SECONDS_ON_SCREEN = 15 * 60


class Event(NamedTuple):
    """A row was `drawn` at random, `shown` on a page, `sent` in a file, `returned` blank, or
    answered with one of `ANSWER_KINDS`; or an answer was `undone`."""

    ticket: int  # stands for the row
    kind: str
    value: str | None = None  # the class; or for a draw, the population that it was made from
    source: str | None = None  # a browser tab, a merged file or a program
    asked: int = 0  # the number of the event that put the question which this replies to
    batch: int | None = None  # answers that were given, and are undone, together
    label: str | None = None  # that the row had when it was asked about
    guess: float | None = None
    mean_guess: float | None = None
    at: float = 0  # seconds since 1970
    number: int = 0  # from 1

    @property
    def says(self) -> tuple[str, str | None]:
        return self.kind, self.value


class AnswerLog:
    """The table `events` of a database, as far as it has been read."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.events: list[Event] = []
        self._of_ticket: dict[int, list[Event]] = defaultdict(list)
        self._open: dict[int, Event] = {}  # questions with no reply, by their numbers

    def add(self, event: Event) -> int:
        """While writing. Gives the event's number."""
        values = event._replace(at=time.time())[:-1]
        query = f"INSERT INTO events ({_COLUMNS}) VALUES ({'?, ' * len(values)}NULL)"
        return self._database.insert(query, *values)

    def read(self) -> list[Event]:
        """What has been added since the last call, also by other processes."""
        query = f"SELECT {_COLUMNS} FROM events WHERE number > ? ORDER BY number"
        news = list(map(Event._make, self._database.rows(query, len(self.events))))
        for event in news:
            self.events.append(event)
            self._of_ticket[event.ticket].append(event)
            if event.kind in ("shown", "sent"):
                self._open[event.number] = event
            elif event.kind in ("returned", *ANSWER_KINDS):
                for earlier in self._of_ticket[event.ticket]:
                    if earlier.number <= event.asked:
                        self._open.pop(earlier.number, None)
        return news

    def of_ticket(self, ticket: int) -> list[Event]:
        return self._of_ticket.get(ticket, [])

    def open_questions(self, kind: str) -> list[Event]:
        """The rows that are `shown` on some page or were `sent` in some file, and have no reply."""
        since = time.time() - _SECONDS_ON_SCREEN if kind == "shown" else 0
        return [one for one in self._open.values() if one.kind == kind and one.at >= since]

    def question_before(self, tab: str) -> Event | None:
        return next((one for one in reversed(self._open.values()) if one.source == tab), None)

    def show(self, tab: str, ticket: int, label: str | None = None) -> Event:
        """While writing: put a row before a tab, in place of any that it has."""
        self.put_back(tab)
        self.add(Event(ticket, "shown", source=tab, label=label))
        return self.read()[-1]

    def put_back(self, tab: str) -> None:
        if asked := self.question_before(tab):
            self.add(Event(asked.ticket, "returned", asked=asked.number))

    def undo(self, tab: str) -> bool:
        """While writing: take back the tab's last answer, and put that row before it again."""
        answers = self.last_answers_of(tab)
        for answer in answers:
            self.add(Event(answer.ticket, "undone", source=tab, batch=answer.batch))
        if answers:
            self.show(tab, answers[0].ticket, answers[0].label)
        return bool(answers)

    def is_open(self, question: int) -> bool:
        return question in self._open

    def standing_answers(self, ticket: int) -> list[Event]:
        """An answer replaces its own source's, and those that were there when it was asked for.

        So answers that were given unaware of each other all stand, until someone is asked again.
        """
        standing: list[Event] = []
        overruled: dict[tuple[str, str | None], int] = {}  # and by which event
        for answer in _not_undone(self.of_ticket(ticket)):
            if answer.asked < overruled.get(answer.says, 0):
                continue  # another copy of a sheet whose answer has been settled against
            for seen in (one for one in standing if one.number <= answer.asked):
                overruled[seen.says] = answer.number
            overruled.pop(answer.says, None)
            others = (one for one in standing if one.source != answer.source)
            standing = [*(one for one in others if one.number > answer.asked), answer]
        return standing

    def last_answers_of(self, source: str) -> list[Event]:
        """The last batch from `source` that has not been undone."""
        own = _not_undone([event for event in self.events if event.source == source])
        return [event for event in own if event.batch == own[-1].batch]


def definite(answers: Iterable[Event]) -> set[tuple[str, str | None]]:
    """What `answers` say, but for "unsure". More than one is a disagreement."""
    return {answer.says for answer in answers if answer.kind != "unsure"}


def _not_undone(events: list[Event]) -> list[Event]:
    undone = {(event.source, event.batch) for event in events if event.kind == "undone"}
    return [
        event
        for event in events
        if event.kind in ANSWER_KINDS and (event.source, event.batch) not in undone
    ]
