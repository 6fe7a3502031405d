"""What the rest of abkit asks of an engine. All SQL is written in DuckDB's dialect."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from abkit.engine.scan import Scan

if TYPE_CHECKING:
    from abkit.engine.duck import DuckEngine

Row = tuple[Any, ...]
Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Engine(ABC):
    """`reader` is the local engine that opens files, and `scratch` a folder that goes when the engine closes."""

    reader: "DuckEngine"
    scratch: Path

    @abstractmethod
    def rows(self, sql: str) -> list[Row]:
        """Run a query whose answer is small."""

    def ordered_rows(self, sql: str) -> list[Row]:
        """As `rows`, adding floats in the stored order where the engine can, so that equal input gives equal bits."""
        return self.rows(sql)

    @abstractmethod
    def view(self, name: str, sql: str) -> None: ...

    @abstractmethod
    def table(self, name: str, sql: str) -> None:
        """Compute a query once and keep its rows."""

    def cache(self, name: str, sql: str, derived: Mapping[str, str] = {}) -> None:
        """As `table`, but the rows are needed only in this run. A --db file may keep just the query.

        `derived` has SQL for columns that follow from the others, and so need not be stored.
        """
        self.table(name, sql)

    def scratch_table(self, name: str, sql: str) -> None:
        """As `table`, for rows that no view reads, and that a --db file therefore does not keep."""
        self.table(name, sql)

    def scratch_view(self, name: str, sql: str) -> None:
        """As `view`, over a scratch table."""
        self.view(name, sql)

    @abstractmethod
    def discard(self, name: str) -> None:
        """Free the rows of a scratch table."""

    @abstractmethod
    def table_from_file(self, name: str, path: Path) -> None:
        """Keep the rows of a Parquet file that lies in `scratch`."""

    @abstractmethod
    def append(self, name: str, rows: Scan, select: str) -> None:
        """Add the rows of `select` to a table, and any new columns. It reads `rows` as `scanned`."""

    def link(self, name: str, rows: Scan, select: str) -> None:
        """As `append`, for files that are quick to read again, which the engine may then leave where they are."""
        self.append(name, rows, select)

    def each(self, function: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """Call a function that reads files, in the process that is to read them."""
        return [*map(function, items)]

    def loaded(self, name: str) -> str:
        """The relation with all that was appended or linked."""
        return name

    @abstractmethod
    def unload(self, name: str) -> None:
        """Free what was appended or linked, unless a --db file keeps it."""

    @abstractmethod
    def confine(self) -> None:
        """From now on, SQL reaches the loaded rows and nothing else."""

    @abstractmethod
    def set_zone(self, zone: str) -> None:
        """Set the zone in which timestamps without an offset are read."""

    @abstractmethod
    def fault(self, sql: str) -> str | None:
        """Why a query cannot run, if it cannot."""

    def refusal(self, expression: str) -> str | None:
        """Why a user's SQL may not run here, though DuckDB would run it."""
        return None


class Cluster(Engine):
    """An engine whose workers read the files, so that no row passes through this process."""

    @abstractmethod
    def append_each(
        self, name: str, read: Callable[[Item], Iterator[Any]], items: Sequence[Item], schema: Any
    ) -> list[Any]:
        """As `append`, for the Arrow batches that `read` yields on a worker. It yields one remark on each item last."""
