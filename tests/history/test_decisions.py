"""`abkit decide` and its file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import abkit
from tests.history.team import OUT, day, read, totals, weekly
from tests.support import cli, cli_json, refusal

FILE = OUT / "decisions.jsonl"
TABLES = [totals("wins", 0, 13, conversions=106), totals("two", 0, 13, "b"), totals("two", 0, 13, "c", conversions=130)]
ENDS = {name: {"end": day(13)} for name in ("wins", "two")}
BY_HAND = '{"date": "2026-01-19", "experiment": "wins", "outcome": "stopped", "reason": "By hand"}'


@pytest.fixture
def history():
    weekly(14, TABLES, **ENDS)


def groups():
    return weekly(14, TABLES, **ENDS).groups


def lines():
    return [json.loads(line) for line in FILE.read_text().splitlines()]


def test_decision_is_stored_with_the_verdict_of_its_day_and_leaves_the_list_at_once(history):
    ran = cli("decide", OUT, "wins", "Shipped", "--reason", "Line one\nand <two>", "--by", "Ana", "--date", day(9))
    [stored] = lines()
    first_week = abkit.load(OUT / "2026-W02/result.json").experiment("wins")
    reading = first_week.lead("new").reading
    assert [stored[key] for key in ("format", "variant", "by", "date")] == [1, "new", "Ana", day(9)]
    assert stored["verdicts"] == [
        {
            "variant": "new",
            "label": "Keep running",
            "metric": "conversion",
            "lift": reading.lift,
            "interval": [*reading.lift_interval],
        }
    ]
    assert "The verdict that day: Keep running" in ran.stdout
    assert "wins" in read("digest.md").partition("Finished")[2] and "and &lt;two&gt;" in read("index.html")
    assert groups()["finished"] == ["wins"]


def test_correction_adds_a_line_and_stands_even_with_an_earlier_date(history):
    abkit.decide(OUT, "two", "shipped", variant="b", reason="Slip")
    before = FILE.read_text()
    abkit.decide(OUT, "two", "shipped", variant="c", reason="It was c", date=day(14))
    record = pd.read_csv(OUT / "record.csv").query("experiment == 'two'")
    assert FILE.read_text().startswith(before) and [*record.decision] == ["stopped", "shipped"]
    assert "Before that: Shipped b" in read("index.html")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("win shipped", "Did you mean wins?"),
        ("two shipped", "Name the one that was shipped: b, c"),
        ("two shipped --variant control", "is the control"),
        ("two stopped --variant d", "no treatment 'd'"),
        ("two stopped --date 2025-01-19", "began only on 2026-01-05"),
        ("two stopped --reason=", "--reason is empty"),
    ],
)
def test_decision_that_fits_no_experiment_is_refused(history, words, cause):
    assert cause in refusal("decide", OUT, "--reason", "x", *words.split()) and not FILE.exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (BY_HAND[:-9], "is no decision"),
        (BY_HAND.replace("stopped", "launched"), "'launched'"),
        (BY_HAND.replace("01-19", "19-01"), "date"),
        (BY_HAND.replace("{", '{"varient": "new", '), "varient"),
        (BY_HAND.replace("{", '{"format": 2, '), "Upgrade abkit"),
        ("<<<<<<< HEAD", "git conflict"),
    ],
)
def test_mistake_in_the_file_names_its_line_and_nothing_is_added(history, line, cause):
    FILE.write_text(text := f"{BY_HAND}\n\n{line}\n")
    for words in (("decide", OUT, "two", "stopped", "--reason", "x"), ("weekly", "totals.csv", "--out", OUT)):
        message = refusal(*words)
        assert "decisions.jsonl, line 3" in message and cause in message
    assert FILE.read_text() == text


def test_file_as_an_editor_saves_it_counts_and_a_wrong_name_is_said(history):
    FILE.write_bytes(f"\ufeff# Ours\r\n{BY_HAND.replace('wins', 'too')}\r\n{BY_HAND}".encode())
    run = weekly(14, TABLES, **ENDS)
    assert run.groups["finished"] == ["wins"]
    assert "line 2, does not count" in run.troubles[0] and "line 2" in " ".join(abkit.meta(OUT).notes)
    abkit.decide(OUT, "two", "stopped", reason="x")
    assert groups()["finished"] == ["two", "wins"]


def test_rerun_under_the_same_name_needs_a_decision_of_its_own(history):
    abkit.decide(OUT, "wins", "rerun", reason="Too few users")
    again = [*TABLES, totals("wins", 21, 27, conversions=130)]
    assert "wins" in weekly(28, again, **ENDS | {"wins": {"start": day(21)}}).groups["to_decide"]


def test_record_is_no_log_where_the_history_lies_among_the_logs():
    Path("logs").mkdir()
    pd.concat(TABLES).to_csv("logs/totals.csv", index=False)
    before = cli_json("analyze", "logs")
    cli("weekly", "logs", "--out", "logs/past")
    abkit.decide("logs/past", "wins", "stopped", reason="x")
    assert cli_json("analyze", "logs") == before


@pytest.mark.slow
def test_writers_at_once_lose_nothing(history):
    words = [sys.executable, "-m", "abkit", "decide", OUT, "wins", "stopped", "--reason"]
    writers = [subprocess.Popen([*words, str(number)]) for number in range(3)]
    assert [writer.wait() for writer in writers] == [0] * 3
    assert sorted(line["reason"] for line in lines()) == ["0", "1", "2"]


def test_writer_that_dies_leaves_the_file_as_it_was(history, monkeypatch):
    FILE.write_text(BY_HAND)

    def die(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", die)
    with pytest.raises(KeyboardInterrupt):
        abkit.decide(OUT, "two", "stopped", reason="x")
    assert FILE.read_text() == BY_HAND


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_two_branches_merge_without_a_conflict(history):
    def git(*words):
        subprocess.run(["git", "-C", OUT, "-c", "user.name=a", "-c", "user.email=a@example.org", *words], check=True)

    def decide_on(branch, *start, name):
        git("checkout", "-q", "-b", branch, *start)
        abkit.decide(OUT, name, "stopped", reason=branch)
        git("add", FILE.name, ".gitattributes")
        git("commit", "-qm", branch)

    git("init", "-q")
    decide_on("first", name="wins")
    decide_on("left", name="wins")
    decide_on("right", "first", name="two")
    git("merge", "-q", "--no-edit", "left")
    assert sorted(line["reason"] for line in lines()) == ["first", "left", "right"]
    assert sorted(groups()["finished"]) == ["two", "wins"]


def test_advice_for_a_dropped_variant_lets_the_others_go_on():
    tables = [totals("two", 0, 13, "b"), totals("two", 0, 6, "c", conversions=60)]
    weekly(7, tables, two={"end": day(40)})
    advice = cli("decide", OUT, "two", "stopped", "--variant", "c", "--reason", "x").stderr
    assert "list the other variants" in weekly(14, tables, two={"end": day(40)}).troubles[0] + read("digest.md")
    variants = json.loads(advice[advice.index("[") : advice.index("]") + 1])
    run = weekly(14, tables, two={"end": day(40), "variants": variants})
    assert (run.groups["running"], run.troubles) == (["two"], [])


def test_launch_stays_in_the_sum_when_its_name_is_used_again():
    tables = [totals("twice", 0, 6, conversions=130), totals("other", 0, 20), totals("twice", 14, 20)]
    weekly(7, tables, twice={"end": day(6)})
    abkit.decide(OUT, "twice", "shipped", reason="x")
    run = weekly(21, tables, twice={"start": day(14), "end": day(40)})
    assert "kept" not in " ".join(run.changes) and "twice" in run.groups["running"]
    assert abkit.meta(OUT).metrics[0].shipped_lift == pytest.approx(0.3) and "Changed" not in read("digest.md")


def test_decided_experiment_with_no_end_stays_finished_when_its_first_rows_go():
    tables = [totals("wins", 0, 13, conversions=130), totals("other", 14, 20)]
    weekly(14, tables)
    abkit.decide(OUT, "wins", "shipped", reason="x")
    run = weekly(21, [tables[0].query("date > '2026-01-07'"), tables[1]])
    assert (run.groups["finished"], run.troubles) == (["wins"], [])
