"""The manual's commands, code and config run."""

import re
import shlex
import tomllib

import nbformat
import pytest
from nbclient import NotebookClient

import abkit
from tests.support import ROOT, cli

BLOCKS = [
    pytest.param(kind, code, shown, id=f"{page.stem}-{kind}")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for kind, code, shown in re.findall(
        r"```(sh|python|toml)\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text(), re.S
    )
]


@pytest.mark.parametrize(("kind", "code", "shown"), BLOCKS)
def test_block_runs(kind, code, shown, tmp_path, capsys):
    for name in ("sample_logs", "sample_history"):
        (tmp_path / name).symlink_to(ROOT / name)
    if kind == "sh":
        results = [cli(*shlex.split(line)[1:]) for line in code.splitlines()]
        assert [result.stderr for result in results if result.exit_code] == []
        assert shown in results[-1].stdout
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
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            slugs = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
            assert target.exists() and anchor in {"", *slugs}, (page.name, path, anchor)
