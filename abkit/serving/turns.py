"""One question at a time on the engine, and none for longer than anyone waits."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb

from abkit.errors import InputError

POLL_SECONDS = 0.05


class Turns:
    """A question is stopped when its asker has gone, after `limit` seconds, and when the server closes."""

    def __init__(self, interrupt: Callable[[], None], limit: float) -> None:
        self._interrupt, self._limit = interrupt, limit
        self._lock = threading.Lock()
        self._closing = threading.Event()

    @contextmanager
    def turn(self, has_gone: Callable[[], bool]) -> Iterator[None]:
        while not self._lock.acquire(timeout=POLL_SECONDS):
            if has_gone() or self._closing.is_set():
                raise InputError("The question was cancelled.")
        done, deadline = threading.Event(), time.monotonic() + self._limit

        def watch() -> None:
            # An interruption between two statements stops nothing, so it is repeated.
            while not done.wait(POLL_SECONDS):
                if has_gone() or self._closing.is_set() or time.monotonic() > deadline:
                    self._interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        except duckdb.InterruptException:
            if time.monotonic() <= deadline:
                raise InputError("The question was cancelled.") from None
            advice = "Ask for less, or run it with abkit slice, which has no limit."
            raise InputError(f"This question was stopped after {self._limit:.0f} seconds. {advice}") from None
        finally:
            done.set()
            watcher.join()
            self._lock.release()

    def close(self) -> None:
        """Wait until the engine is idle, and keep it so."""
        self._closing.set()
        self._lock.acquire()
