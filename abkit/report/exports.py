"""Choose a report's format by its file name."""

from collections.abc import Callable, Sequence
from pathlib import Path

from abkit.errors import InputError
from abkit.report.markdown import analysis_markdown
from abkit.report.pages import analysis_page
from abkit.report.tables import TABLES
from abkit.report.tidy import to_csv, to_xlsx
from abkit.results.analysis import Analysis

FORMATS: dict[str, Callable[[Analysis], str | bytes]] = {
    ".html": analysis_page,
    ".htm": analysis_page,
    ".md": analysis_markdown,
    ".csv": to_csv,
    ".xlsx": to_xlsx,
    "": analysis_page,
}


def check_outputs(reports: Sequence[Path], *others: Path | None) -> None:
    """Refuse bad names before the work begins."""
    for path in reports:
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path}: cannot write this format. End the name in .html, .md, .csv or .xlsx.")
    paths = [path.resolve() for path in (*reports, *others) if path]
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise InputError(f"{twice}: is named for two purposes, so one would overwrite the other. Choose another name.")


def render(analysis: Analysis, path: Path) -> str | bytes:
    table = Path(path.stem).suffix[1:].lower()
    if path.suffix.lower() == ".csv" and table in TABLES:
        return to_csv(analysis, table)
    return FORMATS[path.suffix.lower()](analysis)
