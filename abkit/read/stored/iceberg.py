"""Open an Iceberg table from its files.

pyiceberg's own way asks Amazon for a bucket's region, and lets a table's properties choose an endpoint, a proxy and
a class to import. Here it gets every file from abkit.
"""

import gzip
import json
import re
from collections import defaultdict
from typing import Any

from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io.fsspec import FsspecInputFile
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable

from abkit.errors import InputError
from abkit.read.layouts import iceberg_files, is_iceberg_metadata
from abkit.read.places import Place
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
    """`location` is a metadata file."""
    files = _TableFiles(location, label, store)
    metadata = FromInputFile.table_metadata(files.new_input(location))
    return StaticTable(("abkit", location), metadata, location, files, NoopCatalog("abkit"))


def current_metadata(folder: Place) -> str:
    """The name of a table's latest metadata file. A version hint may lag behind, so it is not needed.

    A table that was dropped may have left files with higher numbers, so the table is the one that was written last.
    """
    by_number: dict[int, list[Place]] = defaultdict(list)
    for file in iceberg_files(folder):
        if is_iceberg_metadata(file.name) and (number := re.match(r"v?(\d+)[-.]", file.name)):
            by_number[int(number[1])].append(file)
    numbered = [(number, file) for number in sorted(by_number) for file in by_number[number]]
    # One table's files need not all be read: if the first and the last are its own, and no number is taken twice.
    is_plain = (
        len(numbered) == len(by_number) and len({_version(file)[1] for _, file in numbered[:1] + numbered[-1:]}) == 1
    )
    if not is_plain and numbered:
        versions = {file: _version(file) for _, file in numbered}
        _, table = max(versions.values())
        numbered = [(number, file) for number, file in numbered if versions[file][1] == table]
    latest = [file.name for number, file in numbered if number == numbered[-1][0]]
    if len(latest) != 1:
        raise InputError(
            f"{folder.label}: only its catalogue knows which metadata is current. Name that .metadata.json file."
        )
    return latest[0]


def _version(file: Place) -> tuple[int, str]:
    """When a metadata file was written, and which table it is of."""
    content = file.read()
    metadata = json.loads(gzip.decompress(content) if ".gz" in file.name else content)
    return metadata["last-updated-ms"], metadata.get("table-uuid", "")
