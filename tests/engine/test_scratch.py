"""Temporary folders: those of killed runs go, and a full one is blamed."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from abkit.engine.scratch import scratch_folder
from tests.support import ROOT

HOLD = """
from abkit.engine.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "rows.csv").write_text("user_id")
    print(folder, flush=True)
    input()
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def other_run(temporary):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD], cwd=ROOT, text=True, **pipes) as process:
        yield process, Path(process.stdout.readline().strip())
        process.kill()


def later_run():
    with scratch_folder():
        pass


def test_a_run_keeps_its_rows_while_it_lives_and_loses_them_once_killed(other_run, temporary):
    process, folder = other_run
    later_run()
    assert (folder / "rows.csv").exists()
    process.kill()
    process.wait()
    later_run()
    assert os.listdir(temporary) == []


def test_one_process_can_hold_several_folders(temporary):
    with scratch_folder() as first, scratch_folder() as second:
        assert first.exists() and second.exists()


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder to another user")
def test_another_users_folder_stays(other_run):
    process, folder = other_run
    process.kill()
    process.wait()
    os.chown(folder, 65534, -1)
    later_run()
    assert (folder / "rows.csv").exists()


def test_a_folder_that_is_only_named_alike_stays(temporary):
    (temporary / "abkit-notes").mkdir()
    later_run()
    assert os.listdir(temporary) == ["abkit-notes"]


@pytest.mark.parametrize(
    ("encoding", "words", "blamed"),
    [
        ("utf-16", ["log.csv"], "temporary: cannot write to the temporary folder"),
        ("utf-8", ["--set", "sources.e.from=log.csv", "--set", "sources.e.query=FROM source"], "temporary: cannot"),
        ("utf-8", ["log.csv", "--db", "kept.duckdb"], "kept.duckdb: cannot write"),
    ],
)
def test_a_disk_with_no_room_is_blamed_and_not_the_log(encoding, words, blamed, simulated, temporary):
    simulated.to_csv("log.csv", index=False, encoding=encoding)
    result = subprocess.run(
        [sys.executable, "-B", "-m", "abkit", "analyze", *words],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2 and blamed in result.stderr, result.stderr
    assert os.listdir(temporary) == []
