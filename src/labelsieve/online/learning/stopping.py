"""Ctrl-C and SIGTERM, put off until the run can stop between two blocks."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(Exception):
    pass


class Signals:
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

    def check(self) -> None:
        if self.caught:
            raise Stopped

    def pass_on(self) -> None:
        """End as the signal would have."""
        if self.caught:
            raise (
                KeyboardInterrupt if self.caught == signal.SIGINT else SystemExit(128 + self.caught)
            )
