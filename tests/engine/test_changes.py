"""A file that is rewritten while it is read is refused."""

import os
import shutil
from pathlib import Path

import pytest

from abkit.engine.changes import refusing_changes, watch
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError
from tests.support import ROOT, refusal, write

FILES = {
    "logs/log.csv": "timestamp,user_id,variant,event,item_id\n"
    "2026-01-05,a,control,impression,x\n2026-01-05,b,test,impression,x\n2026-01-05,b,test,click,x\n",
    "logs/items.csv": "item_id,genre\nx,jazz\n",
    "logs/offline/metrics.csv": "variant,metric,value\ncontrol,ndcg@10,0.1\ntest,ndcg@10,0.2\n",
    "totals.csv": "variant,users,conversions\ncontrol,1000,30\ntest,1000,40\n",
    "trec/a.run": "1 Q0 d1 1 0.9 a\n1 Q0 d2 2 0.8 a\n",
    "trec/a.qrels": "1 0 d1 1\n",
}


def rewrite(path):
    """In place, with the size and the time of modification that it had."""
    before = path.stat()
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("analyze logs", "logs/log.csv"),
        ("analyze logs", "logs/items.csv"),
        ("analyze logs", "logs/offline/metrics.csv"),
        ("analyze totals.csv", "totals.csv"),
        ("offline trec", "trec/a.run"),
        ("meta history.csv", "history.csv"),
    ],
)
def test_an_input_that_is_being_rewritten_is_refused(command, name, monkeypatch):
    for path, text in FILES.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    shutil.copy(ROOT / "sample_history/history.csv", "history.csv")
    rows = DuckEngine.rows
    monkeypatch.setattr(DuckEngine, "rows", lambda *given: rewrite(Path(name)) or rows(*given))
    assert f"{name}: changed while it was read" in refusal(*command.split())
    assert not Path("reports").exists()


def test_a_change_is_named_in_place_of_the_error_that_it_caused():
    path = write(Path(), log_csv="user_id\na\n") / "log.csv"
    with pytest.raises(InputError, match="changed while"), refusing_changes():
        watch(path)
        path.write_text("us")
        raise InputError("is cut off")
