"""The files of sql/, wherever the package is installed."""

from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# An installed package holds the folder; in the repository it lies beside the package.
FOLDER = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parent / "sql"


@cache
def read_file(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")
