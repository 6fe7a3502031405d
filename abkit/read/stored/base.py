"""What every stored table offers, and the means to copy one safely."""

import importlib
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypeVar

from abkit.errors import InputError
from abkit.quoting import identifier, literal, literals
from abkit.urls import scrubbed

Item = TypeVar("Item")
Kind = Literal["date", "time", "instant", "binary", "other"]
# A query may take this many times longer to begin than to go on.
FIRST_WAIT = 20
# The size of a table that cannot tell its own.
UNKNOWN_SIZE = 500_000_000


@dataclass(frozen=True)
class Cut:
    """The rows from a day on are not needed; with an `event` column, only those with one of the `names`."""

    time: str
    day: date
    event: str | None = None
    names: Sequence[str] = ()

    def kept(self, kind: Kind) -> str:
        """SQL that PostgreSQL, Delta and Iceberg all read."""
        time, suffix = identifier(self.time), {"time": "T00:00:00", "instant": "T00:00:00+00:00"}.get(kind, "")
        early = f"{time} < {literal(f'{self.day}{suffix}')} OR {time} IS NULL"
        return f"{early} OR {self.other_events}" if self.event else early

    @property
    def other_events(self) -> str:
        event = identifier(self.event or "")
        return f"{event} IS NULL OR {event} NOT IN ({literals(self.names)})"


@dataclass(frozen=True)
class Wanted:
    """With `in_parts`, a table is split so that a rerun can tell which rows are new. `time` is its timestamp."""

    columns: Sequence[str]
    time: str | None = None
    cut: Cut | None = None
    in_parts: bool = False


@dataclass(frozen=True)
class Copy:
    """`left` counts the rows that a cut left at the source."""

    path: Path
    left: int = 0


@dataclass(frozen=True)
class Part:
    """`version` changes whenever the rows do, and is None if the source cannot tell. `size` is about that of a CSV.

    `save` takes a path with no suffix.
    """

    label: str
    size: int
    version: str | None
    save: Callable[[Path], Copy]


@dataclass(frozen=True)
class StoredTable(ABC):
    """`name` works as a file's name does. An `optional` table was not asked for by name."""

    name: str
    label: str
    optional: bool

    @abstractmethod
    def columns(self) -> dict[str, Kind]: ...

    @abstractmethod
    def parts(self, wanted: Wanted) -> list[Part]: ...


def needed(module: str, extra: str, label: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"{label}: reading it needs {module.partition('.')[0]}. In abkit's folder, run: pip install '.[{extra}]'"
        ) from None


@contextmanager
def talking_to(label: str, fix: str, url: str = "") -> Iterator[None]:
    """Drivers share no exception type, so whatever one raises becomes a message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = scrubbed(" ".join(str(error).split()) or type(error).__name__, url).partition(" Query was:")[0]
        raise InputError(f"{label}: cannot be read ({cause[:400].rstrip('. ')}). {fix}") from None


def patiently(items: Callable[[], Iterable[Item]], label: str, seconds: float) -> Iterator[Item]:
    """Fetch in a thread, so that a source that goes silent, and Ctrl-C, end the wait."""
    ready: queue.Queue[tuple[bool, Any]] = queue.Queue(1)

    def fetch() -> None:
        try:
            for item in items():
                ready.put((True, item))
            ready.put((False, None))
        except BaseException as error:
            ready.put((False, error))

    threading.Thread(target=fetch, daemon=True).start()
    wait = FIRST_WAIT * seconds
    while True:
        try:
            more, item = ready.get(timeout=wait)
        except queue.Empty:
            raise InputError(
                f"{label}: sent nothing for {wait:g} seconds. Check the server, or raise input.wait_seconds."
            ) from None
        if item is not None and not more:
            raise item
        if not more:
            return
        yield item
        wait = seconds


def arrow_kinds(schema: Any) -> dict[str, Kind]:
    def kind(name: str) -> Kind:
        if name.startswith("timestamp"):
            return "instant" if "tz=" in name else "time"
        return (
            "date"
            if name.startswith("date")
            else "binary"
            if name in ("binary", "large_binary", "binary_view")
            else "other"
        )

    return {field.name: kind(str(field.type)) for field in schema}


def save_batches(batches: Iterable[Any], stem: Path) -> tuple[Path, int]:
    """Write Arrow batches as Parquet, and count their rows. With none, the file is empty."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    path, rows, held, writer = stem.with_suffix(".parquet"), 0, [], None
    path.touch()
    try:
        for batch in batches:
            writer = writer or pq.ParquetWriter(path, batch.schema)
            held.append(batch if batch.schema == writer.schema else batch.cast(writer.schema))
            rows += batch.num_rows
            # Tiny row groups would slow every later scan.
            if sum(waiting.nbytes for waiting in held) > 16_000_000:
                writer.write_table(pa.Table.from_batches(held))
                held.clear()
        if writer and held:
            writer.write_table(pa.Table.from_batches(held))
    finally:
        if writer:
            writer.close()
    return path, rows
