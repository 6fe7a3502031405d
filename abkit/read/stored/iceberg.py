"""Open an Iceberg table from its files.

pyiceberg's own way asks Amazon for a bucket's region, and lets a table's properties choose an endpoint, a proxy and
a class to import. Here it gets every file from abkit.
"""

from typing import Any

from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io.fsspec import FsspecInputFile
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable

from abkit.read.stored.access import refuse_other_hosts
from abkit.urls import is_url


class _TableFiles(PyArrowFileIO):  # type: ignore[misc]
    """`store` is the file system of a table that is not on disk."""

    def __init__(self, table: str, label: str, store: Any) -> None:
        super().__init__({})
        self.table, self.label, self.store = table, label, store

    def new_input(self, location: str) -> Any:
        # pyiceberg also takes s3:/bucket and hdfs:path for addresses.
        scheme, _, path = self.parse_location(location)
        refuse_other_hosts(self.table, [location if is_url(location) else f"{scheme}://{path}"], self.label)
        if self.store:
            return FsspecInputFile(f"s3://{path}", self.store)
        return super().new_input(location)


def open_iceberg(location: str, label: str, store: Any) -> Any:
    """`location` is a metadata file, or the folder of a table that has a version hint."""
    files = _TableFiles(location, label, store)
    if not location.endswith(".metadata.json"):
        with files.new_input(f"{location}/metadata/version-hint.text").open() as stream:
            hint = stream.read().decode().strip().removesuffix(".metadata.json")
        location = f"{location}/metadata/{'v' if hint.isdigit() else ''}{hint}.metadata.json"
    metadata = FromInputFile.table_metadata(files.new_input(location))
    return StaticTable(("abkit", location), metadata, location, files, NoopCatalog("abkit"))
