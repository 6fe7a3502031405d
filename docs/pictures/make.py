"""Take the manual's pictures of the simulated samples. Run it from the root of the repository."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ABKIT = [sys.executable, "-m", "abkit"]


def write_pages(folder: Path) -> None:
    about = "--set", "experiment.owner=Ranking team", "--set", "experiment.hypothesis=A better first item gets clicks"
    for words in (
        ("analyze", "sample_logs", "--out", folder / "report.html"),
        ("weekly", "sample_logs", "--out", folder / "history", "--until", "2026-01-26", *about),
        ("agreement", "sample_history", "--out", folder / "agreement.html"),
    ):
        subprocess.run([*ABKIT, *words], check=True, capture_output=True)


def photograph(browser, address: str, name: str, height: int) -> None:
    page = browser.new_page(viewport={"width": 1280, "height": height})
    page.goto(address)
    page.wait_for_timeout(1500)
    page.screenshot(path=Path(__file__).with_name(f"{name}.png"))


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        write_pages(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        photograph(browser, (folder / "report.html").as_uri(), "report", 670)
        photograph(browser, (folder / "history/index.html").as_uri(), "weekly", 470)
        photograph(browser, (folder / "agreement.html").as_uri(), "agreement", 640)
        with subprocess.Popen([*ABKIT, "explore", "sample_logs", "--no-open"], stdout=subprocess.PIPE) as server:
            try:
                address = server.stdout.readline().decode().split()[-1]
                photograph(browser, f"{address}&by=platform&metric=ctr", "explore", 640)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
