"""The review page, served by the real command and worked by keyboard in Chromium."""

import http.client
import json
import re
import signal
import subprocess
import sys
from functools import partial
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect
from reviews_for_tests import TABLE, TRUTH_OF, audit, review
from streams_for_tests import stream_table
from tables_for_tests import blobs

import labelsieve as ls

MARKUP = '<img src="x" onerror="document.title = 1">'


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Audits a table, or not, and gives a server on its folder and the server's address."""
    monkeypatch.chdir(tmp_path)
    servers = []

    def start(table=None):
        if table is not None:
            table.write_csv("tickets.csv")
            audit()
        command = [sys.executable, "-m", "labelsieve", "review", "out"]
        # A job in a shell's background inherits an order to ignore Ctrl-C.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        servers.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed)
        )
        line = next(line for line in servers[-1].stderr if "http://" in line)
        return servers[-1], re.search(r"http://\S+", line)[0]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def opened(browser, address):
    page = browser.new_page()
    page.goto(address)
    expect(page.locator("#which")).to_contain_text("likely wrong")
    return page


def press(page, key):
    """Gives the id of the row that the key answered."""
    name = page.inner_text("#which").split(" · ")[0]
    with page.expect_response("**/undo" if key == "z" else "**/answer"):
        page.keyboard.press(key)
    expect(page.locator("#which")).not_to_contain_text(f"{name} ·")
    return name


def cleaned():
    ls.clean("out", "c.csv")
    return dict(pl.read_csv("c.csv", infer_schema=False)["ticket", "label"].iter_rows())


def test_each_key_answers_and_every_answer_survives_a_kill(serve, browser):
    server, address = serve(TABLE.with_columns(pl.col("note") + MARKUP))
    page, asked = opened(browser, address), []
    page.on("request", lambda request: asked.append(request.url))
    assert MARKUP in page.inner_text("#cells") and page.locator("#evidence li").count() == 5
    assert page.locator("#cells img, #evidence img").count() == 0
    assert page.inner_text("#rate").startswith("At least") and "floor" in page.inner_text("header")
    expected = dict(TABLE["ticket", "label"].iter_rows())
    accepted = press(page, "a")
    expected |= {accepted: TRUTH_OF[accepted], press(page, "n"): None}
    press(page, "k")
    press(page, "u")
    undone = press(page, "1")
    press(page, "z")
    assert press(page, "3") == undone
    expected[undone] = "technical"
    expect(page.locator("#answered")).to_contain_text("in 5 of 400")
    assert "95% sure" in page.inner_text("#interval") and "by estimate" in page.inner_text("#left")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    server.kill()
    server.wait()
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("may not be saved")
    assert all(url.startswith(address) for url in asked)
    assert cleaned() == expected
    expect(opened(browser, serve()[1]).locator("#answered")).to_contain_text("in 5 of 400")


@pytest.mark.slow
def test_two_tabs_get_different_rows_and_undo_only_their_own(serve, browser):
    server, address = serve(TABLE)
    one, two = opened(browser, address), opened(browser, address)
    names = [press(page, "n") for page in (one, two, one, two)]
    assert len(set(names)) == 4
    one.reload()
    expect(one.locator("#which")).to_contain_text("likely wrong")
    press(one, "z")
    review("--export", "sheet.csv")  # another process, while the server runs
    press(two, "u")
    expect(two.locator("#answered")).to_contain_text("more are exported")
    server.send_signal(signal.SIGINT)
    assert "Checked 4 rows" in server.stderr.read() and server.wait() == 0
    assert {name for name, label in cleaned().items() if label is None} == {*names[:2], names[3]}


@pytest.mark.slow
def test_many_classes_are_searched_and_copies_answered_by_choice(serve, browser):
    X, truth = blobs(600, classes=12, apart=9)
    table = pl.DataFrame(X.round(2)).with_columns(label=pl.Series([f"kind {k:02}" for k in truth]))
    table[0, "label"] = f"kind {(truth[0] + 1) % 12:02}"
    page = opened(browser, serve(pl.concat([table, table[:1], table[:1]]))[1])
    expect(page.locator("#copies")).to_contain_text("2 equal rows")
    page.keyboard.type("c/KIND 11")
    press(page, "Enter")
    ls.clean("out", "c.csv")
    assert pl.read_csv("c.csv")["label"].gather([0, 600, 601]).to_list() == ["kind 11"] * 3


def test_other_sites_can_neither_read_nor_answer(serve):
    address = urlsplit(serve(TABLE)[1])

    def sent(path, body, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(
            "POST",
            path,
            json.dumps({"tab": "t"} | body),
            {"Content-Type": "application/json"} | headers,
        )
        response = connection.getresponse()
        assert response.getheader("Access-Control-Allow-Origin") is None
        result = response.status, response.read()
        connection.close()
        return result

    assert address.hostname == "127.0.0.1"
    code = json.loads(sent(f"{address.path}next", {})[1])["question"]["code"]
    answer, path = {"code": code, "answer": 0}, f"{address.path}answer"
    assert sent("/answer", answer)[0] == 404
    assert sent(path, answer, Origin="https://example.com")[0] == 403
    assert sent(path, answer, Host="example.com")[0] == 400
    assert sent(path, answer, **{"Content-Type": "text/plain"})[0] == 415
    assert sent(path, answer | {"answer": 3})[0] == 400
    assert review()["rate"]["answered"] == 0
    assert sent(path, answer)[0] == 200 and review()["rate"]["answered"] == 1


@pytest.mark.slow
def test_a_streams_questions_are_answered_on_the_page_and_new_ones_turn_up(serve, browser):
    table = stream_table(400).with_columns(note=pl.lit(MARKUP))

    def learn(rows):
        table.head(rows).write_csv("t.csv")
        roles = {"id": "id", "ignore": ["truth", "secret"]}
        return ls.learn("t.csv", "label", ask=0.05, state="out", **roles).counts

    asked = learn(200).asked
    page = opened(browser, serve()[1])
    expect(page.locator("#cells")).to_contain_text(MARKUP)
    assert "hunter2" not in page.content()
    first = press(page, "u")
    press(page, "z")
    assert press(page, "k") == first
    for _ in range(asked - 2):
        press(page, "a")
    page.keyboard.press("n")
    expect(page.locator("#finished")).to_contain_text("Waiting for the next question")
    expect(page.locator("#found")).to_have_text(f"{asked - 2} found")
    assert learn(400).answered == asked - 1
    expect(page.locator("#question")).to_be_visible()
    expect(page.locator("#rate")).to_have_text(f"{asked} learned")
