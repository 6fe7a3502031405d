"""The pages in real Chromium, and the exports."""

import json
import re
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import abkit
from abkit.report import sections, terminal
from abkit.simulate.events import Scenario, simulate_events
from tests.support import ROOT, cli, cli_json

pytestmark = pytest.mark.slow

MARKUP = '=<img src=x onerror="alert(1)">|*b*'
SMALL, LARGE = "two_tower_retrieval_v2_small", "two_tower_retrieval_v2_large"
PLANS = {
    "a_three_arms": [("control", 1000, 100), ("image", 1000, 140), ("a.b[0]", 1000, 101)],
    "b_lopsided": [("control", 1000, 100), ("new", 700, 140)],
    "c_harmful": [("control", 1000, 100), ("new", 1000, 60)],
}
# Each word in a cell that lies on two lines, apart from those that are too long for any column.
BROKEN_WORDS = """() => [...document.querySelectorAll("td, th")].flatMap((cell) => {
  const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), found = [];
  for (let node; (node = walker.nextNode()); ) for (const word of node.data.matchAll(/\\S+/g)) {
    range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
    const lines = new Set([...range.getClientRects()].map((box) => box.top));
    if (word[0].length <= 30 && lines.size > 1) found.push(word[0]);
  }
  return found;
})"""
# The tables that would have to be scrolled sideways.
CUT_OFF = """() => [...document.querySelectorAll(".wide")].filter((box) => box.scrollWidth > box.clientWidth).length"""
SHOW_ALL = """async () => {
  document.querySelectorAll(".panel").forEach((panel) => panel.classList.remove("closed", "unprinted"));
  document.querySelectorAll("details").forEach((fold) => (fold.open = true));
  dispatchEvent(new Event("beforeprint"));
  for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame);
}"""
NAMES = """() => [...document.querySelectorAll("summary, a")].map((one) => one.ariaLabel || one.textContent)"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    frame = simulate_events(Scenario(users=700, variants=10, days=14))
    names = {"treatment": MARKUP, "treatment_2": "推薦モデル" * 12, "treatment_3": "w" * 120}
    names |= {
        "treatment_4": "constructor",
        "treatment_5": "a\u2028b\u2028c",
        "treatment_6": SMALL,
        "treatment_7": LARGE,
    }
    frame.assign(
        variant=frame.variant.cat.rename_categories(names),
        platform=frame.platform.cat.rename_categories({"ios": "</title><img>"}),
    ).to_parquet(folder / "log.parquet")
    (folder / "many.toml").write_text("".join(f"[metrics.m{n}]\ntype = 'count'\ncap = {n}\n" for n in range(1, 26)))
    outs = [word for kind in ("html", "md", "csv", "xlsx") for word in ("--out", folder / f"crowded.{kind}")]
    cli("analyze", folder / "log.parquet", "--config", folder / "many.toml", "--json", folder / "crowded.json", *outs)
    cli("analyze", ROOT / "sample_logs", "--out", folder / "sample.html", "--json", folder / "sample.json")
    cli("meta", ROOT / "sample_history", "--out", folder / "meta.html")
    days = pd.date_range("2026-03-02", periods=9).delete(4)
    rows = [
        (name, day, variant, users + n % 3 * 40, conversions + n)
        for name, plan in PLANS.items()
        for n, day in enumerate(days)
        for variant, users, conversions in plan
    ]
    totals = pd.DataFrame(rows, columns=["experiment", "date", "variant", "visitors", "conversions"])
    abkit.analyze(totals).save(folder / "several.html")
    cli("agreement", ROOT / "sample_history", "--out", folder / "agreement.html")
    cli("weekly", ROOT / "sample_logs", "--out", folder, "--until", "2026-01-12")
    return folder


def visit(browser, path, panel=None, width=1280, **options):
    page = browser.new_page(viewport={"width": width, "height": 720}, **options)
    page.goto(path.as_uri())
    if panel:
        page.locator(".contents").first.get_by_text(panel).click()
    return page


@pytest.mark.parametrize("name", ["sample", "crowded", "several", "agreement", "meta", "index"])
@pytest.mark.parametrize(
    ("width", "scheme", "media"), [(1280, "light", "screen"), (390, "dark", "screen"), (718, "light", "print")]
)
def test_page_is_quiet_fits_and_is_accessible(browser, site, name, width, scheme, media):
    """718 px is the width of A4 within its margins."""
    page, noise = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme), []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda what: noise.append(what))
    page.emulate_media(media=media)
    page.goto((site / f"{name}.html").as_uri())
    page.evaluate(SHOW_ALL)
    assert page.locator(".chart:visible:not(:has(svg path))").count() == 0
    assert media == "print" or page.evaluate(CUT_OFF) == 0
    assert [getattr(what, "url", what) for what in noise] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width and page.evaluate(BROKEN_WORDS) == []
    names = page.evaluate(NAMES)
    assert len({*names}) == len(names) and page.locator("img").count() == 0
    assert name != "crowded" or MARKUP in page.inner_text("main")
    assert str(site) not in page.inner_text("body") and str(ROOT) not in page.inner_text("body")
    if name != "crowded" and media == "screen":
        page.evaluate("document.querySelectorAll('tr:nth-child(n + 8), .figure ~ .figure').forEach(e => e.remove())")
        assert [v["id"] for v in Axe().run(page).response["violations"] if v["impact"] in ("serious", "critical")] == []
    page.close()


def test_first_screen_answers_and_details_work_without_javascript(browser, site):
    page = visit(browser, site / "sample.html", java_script_enabled=False)
    assert page.locator(".verdict dt").all_inner_texts() == ["Do", "Why", "Risk", "Worth", "Look again"]
    assert page.locator(".deciding tr").nth(1).bounding_box()["y"] < 500
    page.locator("#e0m0 > summary").click()
    assert "within 24 hours" in page.locator("#e0m0").inner_text() and page.pdf().startswith(b"%PDF")


def test_scorecard_copies_as_numbers_and_downloads_the_same(browser, site):
    page = visit(browser, site / "sample.html", "All metrics")
    select = "table => (getSelection().selectAllChildren(table), getSelection().toString())"
    tables = [table.evaluate(select) for table in page.locator(".scorecard").all()]
    rows = [line.split("\t") for table in tables for line in table.strip().splitlines()[1:]]
    page.locator(".contents").get_by_text("Data").click()
    with page.expect_download() as download:
        page.get_by_text("Download scorecard.csv").click()
    lifts = dict(zip(pd.read_csv(download.value.path()).metric, pd.read_csv(download.value.path()).lift, strict=True))
    numbers = [[float(cell.rstrip("%")) for cell in row[1:6]] for row in rows]
    assert sorted(row[2] / 100 for row in numbers) == pytest.approx(sorted(lifts.values()), abs=6e-4)
    assert [100 * (row[1] / row[0] - 1) for row in numbers] == pytest.approx([row[2] for row in numbers], abs=0.35)


def test_no_worse_result_is_folded_away(browser, site):
    offline = json.loads((site / "sample.json").read_text())["experiments"][0]["offline"]
    worse = visit(browser, site / "sample.html", "All metrics").locator("#e0-all-metrics tr.worse")
    assert len(offline) > 15 and worse.locator("visible=true").count() == worse.count() > 0


def test_several_experiments_start_with_a_table_and_an_invalid_one_is_muted(browser, site):
    page = visit(browser, site / "several.html")
    assert page.locator("#overview tr.do_not_ship").bounding_box()["y"] < 300
    assert page.locator("#e1 .better").count() == 0 and "Chance to beat" not in page.locator("#e1").text_content()
    assert page.locator("#e0 .verdict h2").all_inner_texts() == ["Ship: image"]
    assert page.locator("#e0-variants td:nth-child(3)").all_inner_texts() == ["+38.6%", "+1.0%"]
    assert page.content().count("is taken as the primary metric") == 1


def test_pointing_at_a_day_gives_every_variant_and_a_gap_is_a_gap(browser, site):
    page = visit(browser, site / "several.html", "Over time", timezone_id="America/Los_Angeles")
    page.locator("#e0 [name=view]").select_option("Values each day")
    chart = page.locator("#e0 figure", has_text="value by day")
    chart.scroll_into_view_if_needed()
    strips = chart.locator(".strip_marks path")
    for day, height in ((0, 5), (8, 170), (4, 90)):
        strips.nth(day).hover(position={"x": 4, "y": height})
        share = f"{(100 + min(day, 7)) / (1000 + min(day, 7) % 3 * 40):.2%}" if day != 4 else "n/a"
        date, control, *others = page.locator("#vg-tooltip-element").inner_text().splitlines()
        assert (date, control, len(others)) == (f"2026-03-{2 + day:02}", f"control: {share}", 2)
    assert [own.get_attribute("d").count("M") for own in chart.locator(".line_marks path").all()] == [2] * 3
    assert "2 Mar" in chart.locator("svg").text_content()


@pytest.mark.parametrize("lift", [-7, 3, 40])
def test_tried_lift_is_the_commands_prediction(browser, site, lift):
    [own] = cli_json("agreement", ROOT / "sample_history", "--predict", f"{lift}%")["pairs"][1]["predictions"]
    page = visit(browser, site / "agreement.html")
    page.evaluate("document.querySelectorAll('details').forEach((fold) => { fold.open = true; })")
    box = page.locator(".try").nth(1)
    box.locator("input").fill(str(lift))
    shown = box.locator("output").inner_text()
    numbers = [float(text) / 100 for text in re.findall(r"[-+][\d.]+\d", shown.replace("−", "-"))]
    assert numbers == pytest.approx([own["online_lift"], *own["interval"]], abs=0.001) and ("outside" in shown) == (
        lift > 20
    )


def test_first_box_takes_the_combination_and_a_decimal_comma(browser, site):
    best = cli_json("agreement", ROOT / "sample_history")["combinations"][0]
    box = visit(browser, site / "agreement.html").locator(".try").first
    box.locator("input").nth(0).fill("2,5")
    box.locator("input").nth(1).fill("-8")
    first, second = best["weights"].values()
    expected = best["intercept"] + 0.025 * first - 0.08 * second
    assert box.locator("output").inner_text().replace("−", "-").startswith(f"{expected:+.1%}")
    box.locator("input").nth(0).fill("2,5,1")
    assert box.locator("output").inner_text().startswith("Type a number")


def test_saved_result_renders_the_same_page_and_names_no_user(site):
    cli("report", site / "crowded.json", "--out", "again.html")
    page = (site / "crowded.html").read_text()
    assert Path("again.html").read_text() == page and "u123" not in page + (site / "crowded.json").read_text()
    assert (site / "sample.html").stat().st_size < 1_750_000


def test_exports_keep_text_as_text_and_their_sums_divide(site):
    table = pd.read_csv(site / "crowded.csv").dropna(subset=["numerator", "value"])
    assert list(table.numerator / table.denominator) == pytest.approx(list(table.value)) and f"'{MARKUP}" in set(
        table.variant
    )
    cells = [
        cell for row in openpyxl.load_workbook(site / "crowded.xlsx")["metrics"] for cell in row if cell.value == MARKUP
    ]
    assert {cell.data_type for cell in cells} == {"s"}
    assert "<img" not in (site / "crowded.md").read_text() and "\\|\\*b\\*" in (site / "crowded.md").read_text()


def test_notebook_display_and_frame(simulated):
    result = abkit.analyze(simulated)
    assert result._repr_html_().startswith("<iframe") and result.to_frame().name[0] == "ctr"


def test_confidence_level_is_not_rounded(simulated):
    result = abkit.analyze(simulated, config={"statistics": {"alpha": 0.001}})
    assert all("99.9% interval" in text for text in (repr(result), result.to_markdown(), result.to_html()))


def test_new_section_reaches_every_format(simulated, monkeypatch):
    content = sections.Content(tables=[sections.Table([["colour"], ["mauve"]])])
    added = (*sections.SECTIONS, sections.Section("Colours", lambda *_: content, verbose=True))
    for module in (sections, terminal):
        monkeypatch.setattr(module, "SECTIONS", added)
    simulated.to_parquet("log.parquet")
    shown = cli("analyze", "log.parquet", "--verbose", "--out", "r.html", "--out", "r.md", "--out", "r.xlsx").stdout
    cells = str([cell.value for row in openpyxl.load_workbook("r.xlsx")["report"] for cell in row])
    assert all("mauve" in text for text in (shown, Path("r.html").read_text(), Path("r.md").read_text(), cells))


def test_reader_picks_any_metric_for_the_days_and_the_segments(browser, site):
    page = visit(browser, site / "sample.html", "Over time")
    expect(page.locator(".chart:visible svg")).to_have_count(1)
    page.locator("[name=part]:visible").select_option(label="Take rate")
    expect(page.locator("figure:visible:has(svg) b")).to_have_text(["Take rate: lift so far"])
    [experiment] = json.loads((site / "sample.json").read_text())["experiments"]
    [later] = [one for one in experiment["stretches"] if one["metric"] == "take_rate" and one["without_first_week"]]
    row = page.locator("tr:visible", has_text="Without the first week").inner_text()
    assert all(f"{lift:+.1%}" in row for lift in (later["lift"], *later["lift_interval"]))
    page.locator(".contents").get_by_text("Segments").click()
    page.locator("[name=part]:visible").select_option(label="Take rate")
    assert "Take rate of treatment by new or returning" in page.inner_text("main")


def test_sample_opens_on_one_screen_and_a_metrics_name_leads_to_its_sums(browser, site):
    page = visit(browser, site / "sample.html")
    summary = page.locator("#e0-summary").bounding_box()
    assert summary["y"] + summary["height"] <= 720 and len(page.inner_text("main").split()) < 300
    page.locator(".deciding a", has_text="Day 7 retention").click()
    expect(page.locator("th:visible", has_text="users who returned")).to_be_in_viewport()
    page.mouse.wheel(0, 5000)
    expect(page.locator(".contents")).to_be_in_viewport(ratio=1)
    page.go_back()
    expect(page.locator(".verdict")).to_be_visible()


@pytest.mark.parametrize(("name", "pages"), [("sample", (4, 5)), ("several", (4, 7))])
def test_an_experiment_prints_on_a_few_pages_of_its_own(browser, site, name, pages):
    printed = visit(browser, site / f"{name}.html").pdf(format="A4")
    assert pages[0] <= len(re.findall(rb"/Type /Page\b", printed)) <= pages[1]


def test_on_a_phone_a_tap_gives_a_value_and_any_name_is_drawn_and_told_apart(browser, site):
    page = visit(browser, site / "crowded.html", "Over time", width=390, has_touch=True)
    figure = page.locator("figure:visible")
    figure.scroll_into_view_if_needed()
    expect(figure.locator(".line_marks path")).to_have_count(9)
    assert {SMALL, LARGE, "constructor"} <= {text[2:] for text in figure.locator(".legend li").all_inner_texts()}
    figure.locator(".strip_marks path").last.tap()
    assert figure.locator(".tapped").inner_text().startswith("2026-01-18\n")


@pytest.mark.parametrize("name", ["sample", "agreement", "meta", "index"])
def test_no_sentence_has_an_internal_name(browser, site, name):
    page = visit(browser, site / f"{name}.html")
    sentences = " ".join(page.locator("p, li, dd, h1, h2, h3, summary").all_text_contents())
    assert re.findall(r"\b(?:retention_d\d+|\w+_per_user|long_ctr|take_rate|ctr)\b", sentences) == []
