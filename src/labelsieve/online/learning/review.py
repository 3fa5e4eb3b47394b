"""The review page's view of a stream's inbox."""

import re
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from labelsieve.detect.answers import stored_answer
from labelsieve.errors import InputError
from labelsieve.io import Table
from labelsieve.online.learning.inbox import Inbox
from labelsieve.online.learning.state import INBOX
from labelsieve.review.desk import Question
from labelsieve.review.suspects import Shown, Suspect, cells_of


@dataclass(frozen=True)
class StreamStanding:
    open: int
    answered: int
    applied: int  # answers that the learner has taken
    found: int  # wrong labels


class StreamReview:
    """Answers the questions of `learn --ask --state FOLDER`, whether or not that is running.

    Its methods are those of `Review`. Any thread may call them.

    Parameters
    ----------
    folder : str or Path
        The state of the learner that asks.

    Examples
    --------
    >>> import polars as pl
    >>> import labelsieve as ls
    >>> X, y = ls.online.generators.sea(500)
    >>> pl.DataFrame(X).with_columns(label=y).write_csv("stream.csv")
    >>> summary = ls.learn("stream.csv", "label", ask=0.05, state="state")
    >>> with StreamReview("state") as review:
    ...     question = review.question("me")
    ...     review.answer("me", question.code, review.classes.index("1"))
    ...     review.standing().answered
    1
    """

    def __init__(self, folder: str | Path) -> None:
        if not Path(folder, INBOX).is_file():
            raise InputError(f"{str(folder)!r} has no questions. Run learn with --ask and --state.")
        self._inbox, self._lock = Inbox(Path(folder, INBOX)), threading.RLock()
        self.name = self._inbox.setting("source")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inbox.close()

    @property
    def classes(self) -> list[str]:
        with self._lock:
            return self._inbox.classes()

    def standing(self) -> StreamStanding:
        """How many questions are open, answered and learned, and the wrong labels found."""
        with self._lock:
            return StreamStanding(*self._inbox.counts())

    def question(self, tab: str) -> Question | None:
        """The newest open question that no other reviewer has, or else any. None if none is open.

        Parameters
        ----------
        tab : str
            Any name for the reviewer.
        """
        with self._lock:
            found, classes = self._inbox.question_for(tab), self.classes
        if found is None:
            return None
        asked, put = found
        question, chances = asked.question, asked.question.doubt.posterior
        label, likeliest = str(question.label), np.argsort(chances)[::-1][:10].tolist()
        cells = cells_of(list(Table([question.x]).typed()), list(question.x), 0, in_full=True)
        suggested = next((classes[k] for k in likeliest if classes[k] != label), label)
        p_wrong = 1 - dict(zip(classes, chances, strict=False)).get(label, 0)
        shown = Shown(question.row, asked.id, label, cells, None)
        return Question(
            f"{question.row}q{put.number}",
            Suspect(shown, suggested, p_wrong, 0, [], []),
            likeliest,
            0,
        )

    def answer(self, tab: str, code: str, answer: int, copies: bool = False) -> None:
        """Answer a question. If reviewers disagree before the learner takes it, it is open again.

        Parameters
        ----------
        tab : str
            Any name for the reviewer.
        code : str
            The question's `code`.
        answer : int
            A place in `classes`, or -2 for "unsure" and -3 for "none of these".
        copies : bool, default=False
            Has no effect, since a stream's questions have no copies.
        """
        if not (found := re.fullmatch(r"(\d{1,18})q(\d{1,18})", code)):
            raise InputError(f"{code!r} is not the code of a question.")
        with self._lock:
            kind, name = stored_answer(answer, self.classes)
            self._inbox.answer(tab, int(found[1]), int(found[2]), kind, name)

    def undo(self, tab: str) -> bool:
        """Take back the last answer, unless the learner has it. False if there was none.

        Parameters
        ----------
        tab : str
            Any name for the reviewer.
        """
        with self._lock:
            return self._inbox.undo(tab)

    def rerank(self) -> None:
        """The newest question always comes first."""

    def showing_pictures(self, pixels: int) -> AbstractContextManager[None]:
        return nullcontext()
