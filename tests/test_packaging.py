"""What an installation holds."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_folder_of_code_or_sql_is_a_listed_package():
    files = [*ROOT.glob("abkit/**/*.py"), *ROOT.glob("sql/**/*.sql")]
    folders = {".".join(file.parent.relative_to(ROOT).parts) for file in files}
    packages = {folder if folder.startswith("abkit") else f"abkit.{folder}" for folder in folders}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert packages - set(listed) == set()
