"""Alerts and digests, sent to a server of the test's own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

import abkit
from abkit.commands import notifying
from tests.history.team import OUT, day, read, totals, weekly
from tests.support import cli, refusal

SECRET = "T0pS3cretT0ken"
WINNER = [totals("wins", 0, 20, conversions=130)]


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == "hang":
            self.server.over.wait()
            return
        status = 500 if self.path.endswith("/down") else self.server.status
        self.server.got += [message["message"]] if status == 200 else []
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.got, server.status, server.over = [], 200, threading.Event()
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.over.set()
        server.shutdown()


def taken(hook):
    got, hook.got = hook.got, []
    return got


def test_daily_runs_send_each_change_once_and_do_not_wait_for_the_week_to_end(hook):
    tables = [
        totals("flat", 0, 15),
        totals("split", 0, 15),
        totals("split", 9, 15, users=600, conversions=60),
        totals("crashing", 10, 15, crashes=150),
        totals("wins", 8, 15, conversions=140),
    ]
    titles = {}
    for today in (7, 8, 10, 11, 12, 14, 14, 18, 19, 20):
        weekly(today, tables, hook.url, flat={"end": day(40)}, split={"end": day(40)})
        for message in taken(hook):
            lines = message.splitlines()[: 1 if message.startswith("Experiments") else None]
            titles.setdefault(today, []).extend(line.split(".")[0].split(" (")[0] for line in lines)
    assert titles == {
        7: ["Experiments, 2026-W02"],
        10: ["Broken: split"],
        11: ["Clear harm: crashing"],
        14: ["Ready to decide: wins", "Experiments, 2026-W03"],
        19: [f"The logs have stopped: their last row is from {day(15)}"],
    }


def test_fault_in_the_first_days_is_on_the_index_and_fails_strict():
    totals("split", 0, 1, users=830).to_csv("t.csv", index=False)
    ran = cli("weekly", "t.csv", "--out", OUT, "--until", day(2), "--strict")
    assert ran.exit_code == 1 and "split: Invalid" in ran.stderr and "From the unfinished week" in read("index.html")
    assert abkit.decide(OUT, "split", "rerun", reason="Lost users").verdicts[0].label == "Invalid"
    assert cli("weekly", "t.csv", "--out", OUT, "--until", day(2), "--strict").exit_code == 0


def test_logs_have_stopped_only_beyond_their_delay_and_while_something_runs():
    pd.concat(WINNER).to_csv("t.csv", index=False)

    def fails(today, *flags):
        return cli("weekly", "t.csv", "--out", OUT, "--strict", "--until", day(today), *flags).exit_code

    assert [fails(23), fails(24)] == [0, 1] and "logs have stopped" in read("digest.md").splitlines()[2]
    assert not fails(24, "--set", "input.delay_days=3") and not fails(90, "--set", f"experiment.end={day(20)}")


@pytest.mark.parametrize("status", [500, "hang"])
def test_failed_send_costs_no_report_and_is_tried_again(hook, status, monkeypatch):
    hook.status = status
    with monkeypatch.context() as patch:
        patch.setattr(notifying, "WAIT_SECONDS", 2 if status == "hang" else 20)
        [trouble] = weekly(7, WINNER, hook.url).troubles
    assert "Could not send 1 alert" in trouble and "Ship" in read("digest.md")
    hook.status = 200
    assert weekly(7, WINNER, hook.url).changes == ["Nothing has changed.", "Sent 1 alert.", "Sent the digest."]
    assert taken(hook)[1].splitlines() == read("digest.md").splitlines()


def test_address_that_fails_neither_holds_up_another_nor_makes_it_repeat(hook, monkeypatch):
    monkeypatch.setenv("ABKIT_NOTIFY", f"{hook.url}/down {hook.url}")
    for expected in (2, 0):
        [trouble] = weekly(7, WINNER, None).troubles
        assert "to address 1" in trouble and len(taken(hook)) == expected


def test_address_is_in_no_file_and_no_message(hook):
    pd.concat(WINNER).rename(columns={"variant": "x"}).to_csv("odd.csv", index=False)
    pd.concat(WINNER).to_csv("t.csv", index=False)
    Path("abkit.toml").write_text(f'notify = "{hook.url}"')
    said = [refusal("weekly", "t.csv")]
    Path("abkit.toml").unlink()
    assert "unknown key notify" in said[0] and not taken(hook)
    said += [refusal("weekly", "odd.csv", *words) for words in (["--notify", hook.url], [f"--notify={hook.url}"])]
    said.append(refusal("weekly", "t.csv", "--notify", hook.url, hook.url))
    said.append(cli("weekly", "t.csv", "--notify", hook.url, "--notify", f"nothing://{SECRET}").output)
    assert "abkit weekly odd.csv --set" in said[1] and "does not know this kind" in said[-1] and taken(hook)
    stored = [path.read_text() for path in Path("reports").rglob("*") if path.is_file()]
    assert [text for text in said + stored if SECRET in text] == []


def test_names_mention_nobody(hook):
    name = "<!channel> @here <@U1> @**all** [a](http://b)"
    weekly(7, [totals(name, 0, 6, "@everyone", conversions=130)], hook.url, **{name: {"owner": "<at>x</at>\n@all"}})
    sent = "".join(taken(hook))
    assert sent.replace("\u200b", "").count(name) == 2
    assert [text for text in ("<!", "<@", "<at", "@h", "@e", "@a", "@*", "](", "://") if text in sent] == []


def test_run_that_fails_says_so_once_and_repeats_nothing_when_it_is_mended(hook):
    weekly(7, WINNER, hook.url)
    taken(hook)
    for _ in range(2):
        with pytest.raises(abkit.InputError):
            weekly(7, [WINNER[0][:0]], hook.url)
    weekly(7, WINNER, hook.url)
    assert taken(hook) == [notifying.FAILED.text]
