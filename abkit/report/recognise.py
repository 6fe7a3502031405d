"""Tell a file that abkit wrote from one of the user's, by its content."""

import codecs
import re
import zipfile
from pathlib import Path
from typing import Literal

from abkit.output import JSON_START
from abkit.report.record import RECORD_COLUMNS
from abkit.report.slices import SLICE_COLUMNS
from abkit.report.tables import TABLES
from abkit.report.tidy import COLUMNS

Kind = Literal["analysis", "findings", "page", "markdown", "table", "workbook", "database", "users"]
SAMPLE_BYTES = 200_000
# A table's first columns, which stay in place when others are added.
_HEADERS = [
    COLUMNS[:6],
    SLICE_COLUMNS[:5],
    RECORD_COLUMNS[:5],
    *(("experiment", *columns.split()[:5]) for columns, _ in TABLES.values()),
]
_TABLE_STARTS = tuple(codecs.BOM_UTF8 + ",".join(header).encode() for header in _HEADERS)


def kind_written(path: Path) -> Kind | None:
    """None if abkit did not write it."""
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
        file.seek(max(0, path.stat().st_size - SAMPLE_BYTES))
        end = file.read()
    if start.startswith(JSON_START):
        return "analysis" if b'\n "experiments": [' in start else "findings"
    if start.startswith(b"<!doctype html>") and " · abkit</title>".encode() in start:
        return "page"
    if start.startswith(b"<pre>") and end.endswith(b"</pre>"):
        return "page"
    if start.startswith(_TABLE_STARTS):
        return "table"
    if re.match(rb"Experiments, \d{4}-W\d\d \(", start) or re.search(rb"\n[\d,]+ rows read\. abkit .*\n\Z", end):
        return "markdown"
    if start[8:12] == b"DUCK":
        # Opening it as --db refuses a database with tables of the user's.
        return "database"
    return (
        "workbook" if start.startswith(b"PK") and _sheets(path)[:3] == [b"metrics", b"decisions", b"checks"] else None
    )


def _sheets(path: Path) -> list[bytes]:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as listing:
            return re.findall(rb'<sheet name="([^"]*)"', listing.read(SAMPLE_BYTES))
    except (zipfile.BadZipFile, KeyError):
        return []
