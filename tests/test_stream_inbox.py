import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import labelsieve as ls

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def restore(name):
    shutil.copytree(STORED / name, ".", dirs_exist_ok=True)


def go_on():
    roles = {"id": "id", "truth": "truth", "ignore": ["secret"]}
    return ls.learn("t.csv", "label", **roles, ask=0.1, state="s", out="p.csv")


def in_inbox(query):
    with closing(sqlite3.connect("s/inbox.sqlite")) as inbox, inbox:
        return inbox.execute(query).fetchall()


def test_a_stored_state_of_format_2_goes_on():
    """Three answers were learned, two wait, and one was undone. The checkpoint is deflated."""
    restore("stream-2")
    expected = json.loads(Path("expected.json").read_text())
    with ls.StreamReview("s") as review:
        assert vars(review.standing()) == expected["standing"]
        assert (review.standing().answered, review.standing().applied) == (5, 3)
        assert review.question("a").code == expected["on_screen"]
    found = go_on().counters()
    for name in ("records", "rows", "late", "labelled", "pending", "answered"):
        assert found[name] == expected[name]
    assert found["accuracy_true"] == pytest.approx(expected["accuracy_true"], abs=0.01)
    assert pl.read_csv("p.csv")["confidence"][500] == pytest.approx(expected["next"], abs=2e-3)


def test_an_inbox_of_format_1_keeps_every_question_and_answer():
    restore("stream-1")
    # As 0.3.0 wrote answers that the learner had yet to take.
    for kind, answer, at in (("class", "'ant'", 2), ("unsure", "NULL", 1), ("none", "NULL", 3)):
        in_inbox(
            f"UPDATE questions SET tab = 'b', kind = '{kind}', answer = {answer}, "
            f"answered_at = {at} WHERE row = (SELECT min(row) FROM questions WHERE kind IS NULL)"
        )
    everything = "SELECT row, id, label, question, kind, answer, turn, applied_at FROM questions"
    before = in_inbox(everything)
    answers = in_inbox("SELECT row, kind, answer, tab FROM questions WHERE kind IS NOT NULL")
    with ls.StreamReview("s") as review:
        assert in_inbox(everything) == before
        assert in_inbox("SELECT ticket, kind, value, source FROM events ORDER BY 1") == answers
        assert (review.standing().answered, review.standing().applied) == (6, 3)
        assert review.undo("b")
        assert review.question("b").suspect.shown.row == next(a[0] for a in answers if "none" in a)
        with pytest.raises(ls.InputError, match="has taken"):
            review.undo("a")
    assert go_on().counts.answered == 4  # "unsure" teaches nothing
    with ls.StreamReview("s") as review:
        assert (review.standing().answered, review.standing().applied) == (5, 5)


@pytest.mark.parametrize("name", ["stream-1", "stream-2"])
def test_two_tabs_that_disagree_leave_the_question_open(name):
    restore(name)
    with ls.StreamReview("s") as one, ls.StreamReview("s") as other:
        while one.standing().open > 1:
            one.answer("x", one.question("x").code, 0)
        before, first, second = one.standing(), one.question("x"), other.question("y")
        row = first.suspect.shown.row
        assert second.suspect.shown.row == row
        one.answer("x", first.code, 0)
        other.answer("y", second.code, 1)
        assert one.standing() == before
        go_on()
        assert in_inbox(f"SELECT kind, turn FROM questions WHERE row = {row}") == [(None, None)]
        while (again := one.question("z")).suspect.shown.row != row:
            one.answer("z", again.code, 0)
        one.answer("z", again.code, 2)
        assert in_inbox(f"SELECT answer FROM questions WHERE row = {row}") == [(one.classes[2],)]
