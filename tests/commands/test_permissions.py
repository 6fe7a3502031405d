"""A closed folder is named, and is no obstacle where it is not needed."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import abkit
from abkit.config.settings import Input
from abkit.read.find import find_logs
from tests.support import refusal, write

NOBODY = 65534


@contextmanager
def closed(folder):
    """Nothing is closed to root, who becomes another user for the time."""
    is_root = os.getuid() == 0
    folder.chmod(0)
    if is_root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)
        folder.chmod(0o755)


@pytest.fixture
def place(monkeypatch):
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        write(Path(folder, "outer/logs"), log_csv="user_id,variant,clicks\na,control,1\nb,test,0\n")
        yield Path(folder).resolve()


@pytest.mark.parametrize("command", ["analyze", "weekly", "offline", "meta", "init", "sql", "plan"])
def test_a_closed_parent_folder_is_named(command, place):
    assert abkit.weekly  # Loads the commands while their files can be read.
    with closed(place / "outer"):
        message = refusal(command, "outer/logs")
    assert f"{place / 'outer'}: you may not open this folder" in message


@pytest.mark.parametrize("function", ["analyze", "evaluate_offline", "init_config", "sql_text"])
def test_python_names_a_closed_parent_folder(function, place):
    call = getattr(abkit, function)
    with closed(place / "outer"), pytest.raises(abkit.InputError, match="outer: you may not open"):
        call("outer/logs")


def test_a_closed_folder_beside_the_logs_is_no_obstacle(place):
    (place / "metadata").mkdir()
    with closed(place / "metadata"):
        files = find_logs([Path("outer/logs")], Input(), ()).files
    assert [file.label for file in files] == ["outer/logs/log.csv"]
