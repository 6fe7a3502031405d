"""The pages in real Chromium, and the exports."""

import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

import abkit
from abkit.report import sections, terminal
from abkit.simulate.events import Scenario, simulate_events
from tests.support import ROOT, cli

MARKUP = '=<img src=x onerror="alert(1)">|*b*'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    frame = simulate_events(Scenario(users=700, variants=10, days=14))
    names = {"treatment": MARKUP, "treatment_2": "推薦モデル" * 12, "treatment_3": "w" * 120}
    frame.assign(
        variant=frame.variant.cat.rename_categories(names),
        platform=frame.platform.cat.rename_categories({"ios": "</title><img>"}),
    ).to_parquet(folder / "log.parquet")
    (folder / "many.toml").write_text("".join(f"[metrics.m{n}]\ntype = 'count'\ncap = {n}\n" for n in range(1, 26)))
    outs = [word for kind in ("html", "md", "csv", "xlsx") for word in ("--out", folder / f"crowded.{kind}")]
    cli("analyze", folder / "log.parquet", "--config", folder / "many.toml", "--json", folder / "crowded.json", *outs)
    cli("analyze", ROOT / "sample_logs", "--out", folder / "sample.html")
    cli("agreement", ROOT / "sample_history", "--out", folder / "agreement.html")
    cli("weekly", ROOT / "sample_logs", "--out", folder, "--until", "2026-01-12")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.mark.parametrize("name", ["sample", "crowded", "agreement", "index"])
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_page_is_quiet_fits_and_is_accessible(browser, site, name, width, scheme):
    page, noise = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme), []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda what: noise.append(what))
    page.goto((site / f"{name}.html").as_uri())
    assert [getattr(what, "url", what) for what in noise] == [page.url]
    if name != "crowded":
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert [v["id"] for v in Axe().run(page).response["violations"] if v["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("img, script").count() == 0
    assert name != "crowded" or MARKUP in page.inner_text("main")
    page.close()


def test_verdict_and_audit_work_without_javascript(browser, site):
    page = browser.new_page(java_script_enabled=False, viewport={"width": 1280, "height": 720})
    page.goto((site / "sample.html").as_uri())
    assert page.locator("summary.row").first.bounding_box()["y"] < 500 and page.locator("figure").count() == 8
    page.locator("summary.row").first.click()
    assert "clicked impressions" in page.locator(".audit").first.inner_text()
    assert page.pdf().startswith(b"%PDF")


def test_saved_result_renders_the_same_page_and_names_no_user(site):
    cli("report", site / "crowded.json", "--out", "again.html")
    page = (site / "crowded.html").read_text()
    assert Path("again.html").read_text() == page and "u123" not in page + (site / "crowded.json").read_text()
    assert (site / "sample.html").stat().st_size < 1_500_000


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
    added = (*sections.SECTIONS, sections.Section("Colours", lambda *_: content, brief=True))
    for module in (sections, terminal):
        monkeypatch.setattr(module, "SECTIONS", added)
    simulated.to_parquet("log.parquet")
    shown = cli("analyze", "log.parquet", "--out", "r.html", "--out", "r.md", "--out", "r.xlsx").stdout
    cells = str([cell.value for row in openpyxl.load_workbook("r.xlsx")["report"] for cell in row])
    assert all("mauve" in text for text in (shown, Path("r.html").read_text(), Path("r.md").read_text(), cells))
