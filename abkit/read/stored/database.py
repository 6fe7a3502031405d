"""What all databases share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from abkit.errors import InputError, suggestion
from abkit.read.stored.base import StoredTable


class Database(ABC):
    label: str

    @abstractmethod
    def tables(self, wanted: Sequence[str]) -> list[StoredTable]:
        """The tables or views that are named, or else every plain table."""

    @abstractmethod
    def query(self, name: str, sql: str) -> StoredTable: ...

    def chosen(self, wanted: Sequence[str], known: Collection[str], usual: Sequence[str]) -> Sequence[str]:
        if missing := [name for name in wanted if name not in known]:
            raise InputError(
                f"{self.label}: has no table {missing[0]}, which input.tables names. {suggestion(missing[0], known)}"
            )
        return [*dict.fromkeys(wanted or usual)]

    @staticmethod
    def subquery(sql: str) -> str:
        return f"(\n{sql.strip().rstrip(';')}\n)"
