"""The weekly index, its pages and the digest."""

import re
from pathlib import Path

import pandas as pd
import pytest

import abkit
from abkit.report import weeks
from abkit.results.analysis import read_analysis
from tests.support import cli

# Each experiment's days from Monday 2 March, and its variant's users and conversions a day.
PLANS = {
    "wins": (21, 1000, 140),
    "flat": (21, 1000, 100),
    "skewed": (21, 700, 70),
    "idle": (7, 1000, 100),
    "short": (17, 1000, 100),
    "over": (7, 1000, 140),
    "<b>@all ../x": (21, 1000, 101),
}
EVERYWHERE = "index.html", "meta.html", "agreement.html"


def run(more=0):
    rows = [
        (name, day, variant, users + n % 3 * 30, conversions + more * (name == "flat" and variant == "new"))
        for name, (days, *own) in PLANS.items()
        for n, day in enumerate(pd.date_range("2026-03-02", periods=days))
        for variant, (users, conversions) in (("control", (1000, 100)), ("new", own))
    ]
    pd.DataFrame(rows, columns=["experiment", "date", "variant", "visitors", "conversions"]).to_csv(
        "t.csv", index=False
    )
    ends = "--set", "experiments.over.end=2026-03-08", "--set", "experiment.end=2026-04-30"
    ran = cli("weekly", Path("t.csv").resolve(), *ends, "--until", "2026-03-23")
    assert ran.exit_code == 0, ran.stderr
    return {path.parent.name: read_analysis(path) for path in sorted(Path("reports").glob("*/result.json"))}


def test_index_sorts_experiments_by_what_they_need_and_keeps_routine_notes_out_of_broken():
    run()
    sections = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', Path("reports/index.html").read_text(), re.S))
    names = {group: re.findall(r'\.html">([^<]+)</a>', text) for group, text in sections.items()}
    assert names == {
        "to_decide": ["over", "wins"],
        "broken": ["idle", "skewed"],
        "running": ["&lt;b&gt;@all ../x", "flat", "short"],
    }
    assert "no rows since 2026-03-08" in sections["broken"] and "cut short" in sections["running"]


def test_pages_link_to_each_other_and_name_no_folder(tmp_path):
    cli_weeks = run()
    pages = list(Path("reports").rglob("*.html"))
    assert len(pages) == 3 + len(cli_weeks) + len(PLANS)
    for page in pages:
        text = page.read_text().partition("<script>")[0]
        links = re.findall(r'<a href="([^"#]+)"', text)
        assert links and all((page.parent / link).exists() for link in links) and str(tmp_path) not in text
        assert all(any(link.endswith(name) for link in [*links, page.name]) for name in EVERYWHERE)
    middle = Path("reports/2026-W11/report.html").read_text()
    assert all(text in middle for text in ("2026-03-09 to 2026-03-15", "../2026-W10/", "../2026-W12/", "../index.html"))
    assert f"../{weeks.page_name('wins')}" in middle


def test_revision_names_the_experiment_and_the_digest_is_plain_text():
    run()
    [change] = run(more=40)["2026-W12"].revisions[0].changes
    assert (change.experiment, change.label_before, change.label) == ("flat", "Keep running", "Ship")
    assert (change.lift_before, change.lift) == pytest.approx((0, 0.4))
    assert "went from Keep running to Ship" in Path("reports/index.html").read_text().partition("Every week")[0]
    assert "Updated" not in Path("reports", weeks.page_name("wins")).read_text().partition("<script>")[0]
    digest = Path("reports/digest.md").read_text()
    assert "flat, new: was Keep running at +0.0%, is now Ship at +40.0%." in digest
    assert not re.search(r"&lt;|\*\*|\\|<b>|@all", digest) and "<b>@all ../x" in digest.replace("\u200b", "")


def test_experiment_is_judged_by_its_own_rows_in_a_shared_log(simulated):
    """The first stops after a week, and only the second has repeated rows."""
    rows = simulated.drop_duplicates().astype({"user_id": str})
    first = rows[rows.timestamp < "2026-01-12"].assign(experiment="first", user_id="f" + rows.user_id)
    second = pd.concat([rows, rows[rows.event == "click"][-9:]]).assign(experiment="second")
    found = abkit.analyze(pd.concat([first, second]))
    stopped, repeated = ({check.name: check.message for check in one.checks} for one in found.experiments)
    assert "2026-01-11" in stopped["stopped_rows"] and stopped["identical_rows"] == "No row repeats another."
    assert ": 9." in repeated["identical_rows"] and "stopped_rows" not in repeated
    assert "No date can be given" in found.experiment("first").decisions[0].next_step


def test_overview_names_the_guardrail_that_stopped_a_launch():
    rows = [
        (name, v, 9000, 900 + 200 * n, 900 + more * n)
        for name, more in (("a", 300), ("b", 0))
        for n, v in enumerate(("control", "new"))
    ]
    result = abkit.analyze(pd.DataFrame(rows, columns=["experiment", "variant", "users", "conversions", "crashes"]))
    assert re.search(r"Do not ship .* crashes per user \+33.3%", repr(result).splitlines()[1])
