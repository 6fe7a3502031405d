"""Choose a report's format by its file name."""

from collections.abc import Callable
from pathlib import Path

from abkit.errors import InputError
from abkit.report.markdown import analysis_markdown
from abkit.report.pages import analysis_page, slice_page
from abkit.report.recognise import Kind
from abkit.report.slices import slice_rows
from abkit.report.tables import TABLES
from abkit.report.tidy import csv_text, to_csv, to_xlsx
from abkit.results.analysis import Analysis, SliceResult

FORMATS: dict[str, tuple[Kind, Callable[[Analysis], str | bytes]]] = {
    ".html": ("page", analysis_page),
    ".htm": ("page", analysis_page),
    ".md": ("markdown", analysis_markdown),
    ".csv": ("table", to_csv),
    ".xlsx": ("workbook", to_xlsx),
    "": ("page", analysis_page),
}


def report_kind(path: Path) -> Kind:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: cannot write this format. End the name in .html, .md, .csv or .xlsx.")
    return FORMATS[path.suffix.lower()][0]


def slice_kind(path: Path) -> Kind:
    if path.suffix.lower() not in (".html", ".csv"):
        raise InputError(f"{path}: cannot write a slice in this format. End the name in .html or .csv.")
    return report_kind(path)


def render_slice(result: SliceResult, path: Path) -> str:
    return csv_text(slice_rows(result)) if slice_kind(path) == "table" else slice_page(result)


def render(analysis: Analysis, path: Path) -> str | bytes:
    table = Path(path.stem).suffix[1:].lower()
    if path.suffix.lower() == ".csv" and table in TABLES:
        return to_csv(analysis, table)
    _, write = FORMATS[path.suffix.lower()]
    return write(analysis)
