"""What is written down about an experiment, and what was changed after its results were seen."""

from pathlib import Path

import pandas as pd
import pytest

import abkit
from abkit.report.weeks import page_name
from tests.history.team import OUT, day, read, totals, weekly
from tests.support import analyze, cli, metrics, refusal

TABLES = [totals("ranker_v2", 0, 13, conversions=104)]
RECORD = {
    "owner": "=Ranking <team>",
    "hypothesis": "Fresher items sell",
    "description": "Two towers",
    "links": ["https://example.org/?a=1&b=2", "javascript:alert(1)"],
    "tags": ["ranking", "q1"],
}


def amendments():
    return pd.read_csv(OUT / "record.csv").changed_after_results.fillna("")[0]


def test_record_heads_every_format_of_a_report_and_stays_text():
    result = abkit.analyze(TABLES[0], config={"experiments": {"ranker_v2": RECORD, "ranker_v3": {"end": day(40)}}})
    result.save("result.json")
    page = abkit.load("result.json").to_html().partition("<main>")[2]
    assert page.index("=Ranking &lt;team&gt;") < page.index("Fresher items sell") < page.index("Keep running")
    assert '<a href="https://example.org/?a=1&amp;b=2"' in page and 'href="javascript' not in page
    for text in (page, result.to_markdown(), result.to_text(verbose=True)):
        assert "Two towers" in text and f"Planned to {day(40)}, with no rows" in text


def test_planned_experiment_may_have_a_metric_of_its_own_in_a_log_of_events(simulated, expected):
    metric = {"type": "count", "good": "up", "experiments": ["checkout"]}
    result = analyze(simulated, config={"experiments": {"checkout": {"primary": "rows"}}, "metrics": {"rows": metric}})
    assert result["planned"] == ["checkout"]
    assert metrics(result).keys() == metrics(expected).keys()


@pytest.mark.parametrize("name", ["rankr_v2", "Ranker-V2"])
def test_settings_under_a_misspelt_name_are_refused_until_the_advice_is_followed(name):
    sections = {name: {"primary": "crashes"}}
    with pytest.raises(abkit.InputError, match="Did you mean ranker_v2"):
        analyze(TABLES[0], config={"experiments": sections})
    assert analyze(TABLES[0], config={"experiments": sections | {"ranker_v2": {}}})["planned"] == [name]


def test_settings_under_a_name_are_refused_where_the_input_names_no_experiment():
    TABLES[0].drop(columns="experiment").to_csv("t.csv", index=False)
    assert "Move those settings" in refusal("analyze", "t.csv", "--set", f"experiments.mine.end={day(6)}")


def test_edit_of_a_record_reaches_every_page_and_revises_no_week():
    weekly(14, TABLES)
    results = {path: path.read_bytes() for path in OUT.glob("*/result.json")}
    assert weekly(14, TABLES, ranker_v2=RECORD, later={"primary": "crashes"}).changes == ["Nothing has changed."]
    assert all("Fresher items" in read(name) for name in ("index.html", "2026-W02/report.html", page_name("ranker_v2")))
    assert results == {path: path.read_bytes() for path in results} and not amendments()
    assert "'=Ranking <team>" in read("record.csv")
    assert weekly(14, TABLES).groups["planned"] == [] and "Fresher items" in read("index.html")


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ({"primary": "crashes"}, "the primary metric, from conversion to crashes."),
        ({"guardrails": []}, "the guardrails, from crashes to none."),
        ({"guardrails": {"crashes": 0.2}}, "to crashes (margin 20%)."),
        ({"start": day(3)}, f"the start, from not set to {day(3)}."),
        ({"end": day(9)}, f"the end, from not set to {day(9)}."),
    ],
)
def test_change_after_the_first_results_is_said_from_then_on(section, said):
    weekly(7, TABLES)
    weekly(8, TABLES, ranker_v2=section)
    weekly(14, TABLES, ranker_v2=section)
    assert amendments().startswith(f"Changed on {day(8)}") and amendments().endswith(said)
    assert all(said in read(name) for name in ("index.html", "2026-W02/report.html", page_name("ranker_v2")))
    (OUT / "record.json").unlink()
    weekly(14, TABLES, ranker_v2=section)
    assert amendments().count("Changed on") == 1 and "Changed after results were seen" in read("digest.md")


def test_change_before_the_first_results_or_a_default_written_down_is_none():
    weekly(3, TABLES)
    weekly(7, TABLES, ranker_v2={"end": day(20)})
    weekly(14, TABLES, ranker_v2={"end": day(20), "primary": "conversions", "guardrails": ["crashes"]})
    assert not amendments()


def test_doubt_that_is_settled_later_is_said():
    TABLES[0].to_csv("t.csv", index=False)
    for answer in ("keep", "drop"):
        cli("weekly", "t.csv", "--out", OUT, "--set", f"doubts.repeats={answer}")
    assert "doubts.repeats, from keep to drop" in amendments()


def test_section_of_another_experiment_does_not_put_a_kept_week_out_of_date():
    ended = {"ranker_v2": {"end": day(6)}}
    weekly(14, [*TABLES, totals("next", 0, 13)], **ended)
    run = weekly(14, [totals("next", 0, 13)], **ended, later={"end": day(50)})
    assert run.troubles == [] and "ranker_v2" in run.groups["to_decide"]


def test_file_of_the_teams_own_is_not_overwritten():
    OUT.mkdir()
    Path(OUT, "record.csv").write_text(text := "Experiment,CTR lift\nA,5%\n")
    with pytest.raises(abkit.InputError, match="Rename it"):
        weekly(7, TABLES)
    assert read("record.csv") == text


def test_sheet_beside_the_weeks_counts_towards_meta_and_a_bad_one_costs_no_report():
    weekly(7, TABLES)
    assert "meta.html" not in read("index.html")
    rows = "".join(f"T{number},{number}%,2%\n" for number in range(5))
    Path(OUT, "past.csv").write_text(f"Experiment,Conversion lift,Conversion SE\n{rows}")
    weekly(7, TABLES)
    assert "in 6 experiments" in read("meta.html") and "meta.html" in read("2026-W02/report.html")
    Path(OUT, "past.csv").write_text("Experiment,Conversion lift\nT1,big\n")
    changes = weekly(14, TABLES).changes
    assert changes[0] == "2026-W03: written." and "not up to date" in changes[1] and "'big'" in changes[1]


@pytest.mark.slow
def test_index_is_searched_and_filtered_in_a_browser(browser):
    tables = [*TABLES, totals("badge", 0, 13, conversions=130), totals("Émail", 0, 13, conversions=130)]
    weekly(14, tables, ranker_v2=RECORD, badge={"owner": "Growth", "tags": "q1"}, later={"owner": "Growth"})
    abkit.decide(OUT, "badge", "shipped", reason="Sellers asked for it")
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((OUT / "index.html").resolve().as_uri())

    def shown(words="", **chosen):
        page.get_by_role("searchbox").fill(words)
        for name in ("owner", "tag", "outcome"):
            page.select_option(f"select[name={name}]", chosen.get(name, ""))
        return sorted(text.split()[0] for text in page.locator(".entry h3:visible").all_inner_texts())

    assert shown() == ["later", "ranker_v2", "Émail"]
    assert [shown("FRESHER sell"), shown("sellers"), shown("email")] == [["ranker_v2"], ["badge"], ["Émail"]]
    assert shown(owner="Growth") == ["badge", "later"] and shown(tag="q1", owner=RECORD["owner"]) == ["ranker_v2"]
    assert shown(outcome="Ship") == ["badge", "Émail"] and shown(outcome="Shipped") == ["badge"]
    page.get_by_role("link", name="badge").click()
    assert "Sellers asked for it" in page.inner_text("main") and errors == []
