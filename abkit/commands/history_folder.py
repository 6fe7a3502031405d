"""The folder of a weekly history: its lock, and what it remembers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from abkit.errors import InputError
from abkit.output import DECISIONS, RECORD, refuse_link
from abkit.report.board import Board, board_of
from abkit.report.paths import without_paths
from abkit.results.analysis import Analysis, read_analysis
from abkit.results.decisions import TeamDecision, read_decisions
from abkit.results.record import Book, book_from, read_book
from abkit.results.unfinished import Unfinished

RESULT = "result.json"


@dataclass(frozen=True)
class Memory:
    """All that a history's pages are made from."""

    weeks: dict[str, Analysis]
    book: Book
    decisions: list[TeamDecision]
    unfinished: Unfinished

    @cached_property
    def shown(self) -> dict[str, Analysis]:
        return {week: without_paths(analysis) for week, analysis in self.weeks.items()}

    @cached_property
    def board(self) -> Board:
        return board_of(self.shown, self.book.records, self.decisions, self.unfinished)


def stored_weeks(out: Path) -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(out.glob(f"????-W??/{RESULT}"))}


def read_memory(out: Path, unfinished: Unfinished) -> Memory:
    decisions = read_decisions(out / DECISIONS)
    weeks = {week: read_analysis(path) for week, path in stored_weeks(out).items()}
    return Memory(weeks, read_book(out / RECORD) or book_from(weeks), decisions, unfinished)


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Wait for any other run. The system releases the lock of one that was killed."""
    from filelock import FileLock

    refuse_link(out / ".lock")
    lock = FileLock(out / ".lock")
    try:
        lock.acquire()
    except OSError as error:
        raise InputError(f"{out}: cannot write ({error.strerror}). Choose a folder where you may write.") from None
    try:
        for draft in out.glob("**/.abkit-*.tmp"):
            draft.unlink()
        yield
    finally:
        lock.release()
