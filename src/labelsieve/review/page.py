"""The review page, for this machine only.

Rows are private, and any web site can send requests to a local port. So everything lies under a
random address, the host's name is checked, and only JSON from the page's own origin is taken.
"""

import secrets
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any, Protocol

import flask
import waitress

from labelsieve.detect.answers import NONE_OF_THESE, UNSURE
from labelsieve.errors import InputError
from labelsieve.review.desk import Desk, Question

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_OTHER_ANSWERS = {"unsure": UNSURE, "none": NONE_OF_THESE}
_PICTURE_PIXELS = 400  # the width that the page gives a picture


class Reviewing(Protocol):
    """What the page needs of a review, be it of an audit, an evaluation or a stream."""

    name: str

    @property
    def classes(self) -> list[str]: ...
    def question(self, tab: str) -> Question | None: ...
    def answer(self, tab: str, code: str, answer: int, copies: bool = False) -> None: ...
    def undo(self, tab: str) -> bool: ...
    def standing(self) -> Any: ...
    def rerank(self) -> None: ...
    def showing_pictures(self, pixels: int) -> AbstractContextManager[None]: ...


def serve_review(review: Reviewing, port: int = 0, on_ready: Callable[[str], None] = print) -> None:
    """Serve the review page on this machine, until Ctrl-C.

    The files for people of an audit or an evaluation then follow the answers.

    Parameters
    ----------
    review
        A `Review`, an `EvaluationReview` or a `StreamReview`.
    port
        By default, a free one.
    on_ready
        Called with the page's address, which holds a secret.

    Examples
    --------
    >>> import labelsieve as ls
    >>> import polars as pl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> pl.DataFrame(X).with_columns(species=y).write_csv("iris.csv")
    >>> _ = ls.audit_file("iris.csv", "species", out="iris-audit")
    >>> def stop(address):
    ...     assert address.startswith("http://127.0.0.1:")
    ...     raise SystemExit
    >>> with ls.Review("iris-audit") as review:
    ...     ls.serve_review(review, on_ready=stop)
    Traceback (most recent call last):
    SystemExit
    """
    secret, has_news, is_over = secrets.token_urlsafe(16), threading.Event(), threading.Event()

    def keep_ranking() -> None:
        while has_news.wait() and not is_over.is_set():
            has_news.clear()
            review.rerank()

    app = review_app(review, secret, has_news.set)
    try:
        server: Any = waitress.create_server(
            app, host="127.0.0.1", port=port, max_request_body_size=2**16
        )
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used ({error.strerror}). Choose another."
        ) from error
    threading.Thread(target=keep_ranking, daemon=True).start()
    try:
        with review.showing_pictures(_PICTURE_PIXELS):
            on_ready(f"http://127.0.0.1:{server.effective_port}/{secret}/")
            server.run()
    finally:
        is_over.set()
        has_news.set()
        server.close()
        if isinstance(review, Desk):
            review.update_results()


def review_app(review: Reviewing, secret: str, on_news: Callable[[], None]) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path=f"/{secret}/static")
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    @app.get(f"/{secret}/")
    def page() -> flask.Response:
        return app.send_static_file("review.html")

    @app.post(f"/{secret}/<any(next, answer, undo):action>")
    def act(action: str) -> dict[str, Any]:
        request = flask.request
        if request.origin not in (None, request.host_url.rstrip("/")):
            flask.abort(403)
        sent = request.get_json()
        if not isinstance(sent, dict) or not isinstance(sent.get("tab"), str):
            flask.abort(400)
        tab, is_done = f"tab {sent['tab'][:64]}", True
        if action == "answer":
            review.answer(
                tab,
                str(sent.get("code")),
                _answer(sent.get("answer"), review),
                sent.get("copies") is True,
            )
        elif action == "undo":
            is_done = review.undo(tab)
        question, standing = review.question(tab), review.standing()
        on_news()
        return {
            "name": review.name,
            "classes": review.classes,
            "done": is_done,
            "question": question and asdict(question),
            **asdict(standing),
        }

    @app.errorhandler(InputError)
    def refused(error: InputError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409

    @app.after_request
    def guarded(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _answer(sent: Any, review: Reviewing) -> int:
    if type(sent) is int and 0 <= sent < len(review.classes):
        return sent
    return _OTHER_ANSWERS.get(str(sent)) or flask.abort(400)
