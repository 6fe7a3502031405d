"""`abkit explore` as a process of its own: over HTTP, and in real Chromium."""

import http.client
import os
import shlex
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pandas as pd
import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import abkit
from abkit.simulate.events import Scenario, simulate_events
from tests.support import cli, refusal

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>'"
# It takes minutes, a little on each row.
SLOW = "levenshtein(repeat(item_id, 300), repeat('xy', 400 + position)) > 0"


@dataclass
class Served:
    process: subprocess.Popen
    address: str
    folder: Path

    def get(self, path="/", method="GET", headers=None, wait=True, **query):
        place = urlsplit(self.address)
        connection = http.client.HTTPConnection(place.netloc, timeout=60)
        query = {"token": place.query.partition("=")[2]} | query
        connection.request(method, f"{path}?{urlencode(query, doseq=True)}", headers=headers or {})
        if not wait:
            return connection
        with connection.getresponse() as response:
            answer = response.status, response.read().decode()
        connection.close()
        return answer


@contextmanager
def serving(folder):
    rows = simulate_events(Scenario(users=1500, days=14))
    for name in ("logs", "temporary"):
        (folder / name).mkdir()
    rows.assign(platform=rows.platform.cat.rename_categories({"web": MARKUP})).to_parquet(
        folder / "logs/log.parquet", index=False
    )
    command = [sys.executable, "-m", "abkit", "explore", str(folder / "logs"), "--no-open"]
    options = {
        "env": os.environ | {"TMPDIR": str(folder / "temporary")},
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Served(process, process.stdout.readline().strip(), folder)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("explore")) as served:
        yield served


@pytest.fixture
def page(browser, served):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, troubles = context.new_page(), []
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: troubles.append(dialog.message))
    origin = served.address.partition("/?")[0]
    page.on("request", lambda sent: sent.url.startswith((origin, "data:")) or troubles.append(sent.url))
    page.goto(served.address)
    yield page
    context.close()
    assert troubles == []


def test_it_listens_on_this_machine_alone_and_needs_its_token_and_host(served):
    listening = [one for one in psutil.Process(served.process.pid).net_connections() if one.status == "LISTEN"]
    assert [one.laddr.ip for one in listening] == ["127.0.0.1"]
    assert served.get()[0] == 200
    for path, method in (("/", "GET"), ("/slice.csv", "GET"), ("/pin", "POST"), ("/other", "GET")):
        for token in ("", "wrong", "é"):
            assert served.get(path, method, token=token, by="platform")[0] == 403
        status, text = served.get(path, method, {"Host": "elsewhere.example"}, by="platform")
        assert status == 400 and "ranker_v2" not in text
    assert not (served.folder / "logs/abkit.toml").exists()


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"where": "platform IN (FROM read_text('abkit.toml'))"}, "one expression"),
        ({"where": "user_id = 'u1'"}, "names users"),
        ({"by": "user_id"}, "names users"),
        ({"where": "error(platform)"}, "does not run"),
        ({"where": "(" * 900 + "is_new" + ")" * 900}, "not valid SQL"),
        ({"after_days": "many"}, "no whole number"),
        ({"from": "<b>"}, "is not a date"),
        ({"experiment": "other"}, "No experiment"),
        ({"metric": "other"}, "no such metric"),
    ],
)
def test_bad_question_gets_a_message_and_the_server_goes_on(served, query, said):
    status, text = served.get(headers={"X-Part": "main"}, **query)
    assert (status, said in text, "<b>" in text.partition('role="alert"')[2]) == (400, True, False)
    assert served.get(by="is_new")[0] == 200


def test_port_in_use_is_refused(served):
    assert "Cannot listen on port" in refusal(
        "explore", served.folder / "logs", "--port", urlsplit(served.address).port
    )


def test_ctrl_c_during_a_question_leaves_nothing(tmp_path):
    with serving(tmp_path) as served:
        waiting = served.get(where=SLOW, wait=False)
        with pytest.raises(subprocess.TimeoutExpired):
            served.process.wait(3)
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(30) == 0
        waiting.close()
        assert "Traceback" not in served.process.stderr.read()
    assert list((tmp_path / "temporary").iterdir()) == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(served.address).port))


def lifts(page):
    return page.locator("#answer table.lines").first.locator("td.number.toned").all_inner_texts()


def test_question_is_built_gone_into_and_taken_away(page, served):
    page.get_by_label("Group by").select_option("platform")
    page.get_by_label("From").fill("2026-01-08")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#asked")).to_have_text("By platform, from 2026-01-08")
    by_platform = lifts(page)
    expected = abkit.slice(served.folder / "logs", by="platform", from_="2026-01-08", metric="ctr")
    assert by_platform == [f"{row.reading.lift:+.1%}" for row in expected.metrics]
    expect(page.locator(".chart svg")).to_have_count(4)

    page.get_by_role("link", name=MARKUP).first.click()
    expect(page.locator("#asked")).to_contain_text("Where platform = '<img")
    assert lifts(page)[0] == by_platform[0]
    page.reload()
    assert lifts(page)[0] == by_platform[0]

    page.get_by_role("button", name="Copy the command").click()
    expect(page.locator("#done")).to_have_text("Copied.")
    program, *words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert (program, cli(*words, "--out", "copied.csv").exit_code) == ("abkit", 0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the table").click()
    pd.testing.assert_frame_equal(pd.read_csv(download.value.path()), pd.read_csv("copied.csv"))

    page.get_by_role("button", name="Pin it").click()
    expect(page.locator("#done")).to_contain_text("Pinned in")
    settings = served.folder / "logs/abkit.toml"
    [pinned] = abkit.analyze(served.folder / "logs").experiment().slices
    assert tomllib.loads(settings.read_text())["slices"][0]["from"] == "2026-01-08"
    settings.unlink()
    assert f"{pinned.metrics[0].reading.lift:+.1%}" == by_platform[0]

    page.go_back()
    expect(page.locator("#asked")).to_have_text("By platform, from 2026-01-08")
    assert lifts(page) == by_platform


def test_slow_question_is_cancelled_by_keyboard_and_the_next_is_answered(page):
    page.get_by_label("Or write one").focus()
    page.keyboard.insert_text(SLOW)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.wait_for_timeout(1500)
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("Cancelled")
    page.keyboard.press("Control+A")
    page.keyboard.type("position = 1")
    page.keyboard.press("Enter")
    expect(page.locator("#asked")).to_have_text("Where position = 1", timeout=20_000)
    expect(page.get_by_label("Or write one")).to_be_focused()
    page.get_by_role("link", name="Remove position = 1").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#asked")).to_have_text("Everyone")
    expect(page.locator("#asked")).to_be_focused()


def test_faulty_filter_is_corrected_where_it_was_typed(page):
    page.get_by_label("Or write one").fill("platform = = 'ios")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not valid SQL")
    expect(page.get_by_label("Or write one")).to_have_value("platform = = 'ios")
    page.get_by_label("Or write one").fill("platform = 'ios'")
    page.keyboard.press("Enter")
    expect(page.locator("#asked")).to_have_text("Where platform = 'ios'")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_page_fits_a_phone_and_passes_axe(browser, served, scheme):
    context = browser.new_context(viewport={"width": 390, "height": 800}, color_scheme=scheme, bypass_csp=True)
    page = context.new_page()
    page.goto(f"{served.address}&by=platform&by=is_new&where=position<4")
    page.locator(".chart").first.scroll_into_view_if_needed()
    expect(page.locator(".chart svg").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".widest .wide").first.evaluate("(box) => box.scrollWidth - box.clientWidth") == 0
    assert [(one["id"], one["nodes"][0]["html"]) for one in Axe().run(page).response["violations"]] == []
    context.close()
