"""Every open question comes in one message with one command, and `abkit init` asks them one by one."""

import os
import shlex
import subprocess
import sys
import tomllib

import pytest

from tests.support import ROOT, analyze, cli, cli_json, metrics, refusal, write

NAMES = {"impression": "tile", "click": "open", "purchase": "done"}
ANSWERS = {f"events.{event}": name for event, name in NAMES.items()} | {"experiment.control": "popular"}


@pytest.fixture
def logs(simulated, tmp_path):
    odd = simulated.astype({"event": str, "variant": object})
    odd = odd.replace({"event": NAMES, "variant": {"control": "popular", "treatment": "als"}})
    return write(tmp_path / "my logs", log_csv=odd.rename(columns={"user_id": "Shopper No"}).to_csv(index=False))


def test_one_refusal_asks_everything_and_a_question_left_open_holds_the_verdict(logs, expected):
    _, *words = shlex.split(refusal("analyze", logs).strip().splitlines()[-1])
    assert {word for word in words if "=" in word} == {"columns.user_id=Shopper No", *(f"{key}=?" for key in ANSWERS)}
    unedited = cli(*words)
    assert "NO VERDICT" in unedited.stdout and shlex.split(unedited.stdout.splitlines()[-1])[1:] == words
    answered = cli_json(*(word.replace("?", ANSWERS.get(word[:-2], "")) for word in words))
    assert metrics(answered)["ctr"]["lift"] == metrics(expected)["ctr"]["lift"]
    assert not answered["experiments"][0]["questions"]
    control = {"subject": "control of ranker_v2", "value": "popular", "basis": "set", "setting": "experiment.control"}
    assert control in answered["choices"]


def test_a_tidy_log_gets_no_question_and_no_guess(expected):
    assert not expected["questions"] and not expected["experiments"][0]["questions"]
    assert {choice["basis"] for choice in expected["choices"]} == {"certain"}


def test_the_pages_show_the_command_as_text(simulated):
    import abkit

    result = abkit.analyze(simulated.astype({"variant": object}).replace({"variant": {"control": "<b>x</b>"}}))
    assert "Open questions" in result.to_html() and "<b>x</b>" not in result.to_html()
    assert "    abkit.analyze(..., config={'experiment': {'control': '?'}})" in result.to_markdown()


def test_init_with_no_terminal_writes_proposals_and_leaves_the_rest_open(logs):
    assert cli("init", logs).exit_code == 0
    written = tomllib.loads((logs / "abkit.toml").read_text())
    assert written["columns"] == {"user_id": "Shopper No"} and written["experiment"] == {"control": "?"}
    assert analyze(logs)["experiments"][0]["decisions"][0]["label"] == "No verdict"


@pytest.mark.slow
def test_init_in_a_terminal_asks_and_writes_the_answers(logs, expected):
    pty = pytest.importorskip("pty")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n1\nnonsense\nopen\ndone\npopular\n")
    command = [sys.executable, "-m", "abkit", "init", str(logs)]
    said = subprocess.run(command, stdin=terminal, capture_output=True, text=True, cwd=ROOT, timeout=200, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert "1. tile" in said.stdout and "Choose from the list" in said.stdout
    assert tomllib.loads((logs / "abkit.toml").read_text())["events"] == NAMES
    assert analyze(logs)["experiments"][0]["decisions"] == [
        decision | {"variant": "als"} for decision in expected["experiments"][0]["decisions"]
    ]
