"""The manual's commands, code and config run, and give what it shows.

The text block under a shell block has a part of each command's output, in order, with a line of `...` between them.
"""

import re
import shlex
import tomllib
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import abkit
from tests.support import ROOT, cli

pytestmark = pytest.mark.slow

PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
BLOCKS = [
    pytest.param(kind, code, shown, id=f"{page.stem}-{kind}")
    for page in PAGES
    for kind, code, shown in re.findall(
        r"```(sh|python|toml)\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text(), re.S
    )
]
# By the name that a command gives to --out or --json: the files that the manual promises, and what each must hold.
FILES = {
    "result.json": {"result.json": ['"verdict": "ship"']},
    "report.html": {"report.html": ["<!doctype html>", "CTR rose by 13.3%"]},
    "metrics.xlsx": {"metrics.xlsx": ["xl/workbook.xml"]},
    "again.md": {"again.md": ["**Ship**, treatment: CTR rose by 13.3%"]},
    "reports/r.breakdowns.csv": {
        "reports/r.breakdowns.csv": [f"ctr,treatment,{name}," for name in ("position", "category", "popularity")]
    },
    "users.csv": {"users.csv": ["experiment,user_id,variant,entered_at,platform", "ranker_v2,u0,control,"]},
    "meta.json": {"meta.json": ['"wins": 12']},
    "agreement.json": {"agreement.json": ['"offline_lift": 0.05,']},
    "history": {
        "history/2026-W02/result.json": ['"last_day": "2026-01-11"'],
        "history/2026-W04/report.html": ["Week 2026-W04", "CTR rose by 13.3%"],
        "history/digest.md": ["Experiments, 2026-W04", "Ship, treatment: CTR +13.3%"],
        "history/index.html": ["Needs a decision", "ranker_v2"],
    },
}


def check_command(line, excerpt):
    program, *words = shlex.split(line)
    result = cli(*words)
    assert (program, result.exit_code) == ("abkit", 0), result.stderr
    assert excerpt.strip(), f"Show some of the output of: {line}"
    assert excerpt in (result.output if excerpt.startswith("Wrote ") else result.stdout)
    for output in (value for option, value in pairwise(words) if option in ("--out", "--json")):
        for name, texts in FILES[output].items():
            content = Path(name).read_bytes()
            assert [text for text in texts if text.encode() not in content] == [], name


@pytest.mark.parametrize(("kind", "code", "shown"), BLOCKS)
def test_block_runs(kind, code, shown, tmp_path, capsys):
    for name in ("sample_logs", "sample_history"):
        (tmp_path / name).symlink_to(ROOT / name)
    if kind == "sh":
        lines, excerpts = code.splitlines(), re.split(r"^\.\.\.\n", shown, flags=re.M)
        assert len(excerpts) == len(lines), "Show some of each command's output."
        for line, excerpt in zip(lines, excerpts, strict=True):
            check_command(line, excerpt)
    elif kind == "python":
        exec(code, {})
        assert shown == capsys.readouterr().out
    else:
        assert "median_watch" in set(abkit.analyze("sample_logs", config=tomllib.loads(code)).to_frame().name)


def test_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples/walkthrough.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "Ship" in str([cell.get("outputs") for cell in notebook.cells])


def test_links_lead_somewhere():
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            slugs = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
            assert target.exists() and anchor in {"", *slugs}, (page.name, path, anchor)
