"""Keys stand for ids and labels without changing what the rows say."""

import duckdb
import pytest

from abkit.engine.duck import open_duckdb
from abkit.events import keys

STORED = ["user_id", "item_id", "event", "variant", "x_page"]
ROWS = """VALUES
    (1, '12.0', 'b', 'click', 'a', 'home'), (1, ' 12', NULL, 'click ', 'a', 'cart'),
    (1, '7', 'a', 'impression', NULL, 'home'), (1, NULL, 'a', 'impression', 'b', 'help')"""
TIDY = [
    ("12", "b", "click", "a", "home"),
    ("12", None, "click", "a", "cart"),
    ("7", "a", "impression", None, "home"),
    (None, "a", "impression", "b", "help"),
]


@pytest.fixture
def engine():
    with open_duckdb() as opened:
        opened.table("raw_events", f"FROM ({ROWS}) AS listed(source, {', '.join(STORED)})")
        yield opened


def tidy(engine):
    return sorted(engine.rows(f"SELECT {', '.join(STORED)} FROM tidy_events"), key=str)


def test_spellings_of_one_id_share_a_key_that_sorts_as_the_id_does(engine):
    assert keys.key_rows(engine, STORED)
    assert tidy(engine) == sorted(TIDY, key=str)
    keyed = engine.rows("SELECT DISTINCT user_id, user_key FROM tidy_events ORDER BY user_key")
    assert keyed == [("12", 1), ("7", 2), (None, None)]


def test_contexts_whose_hashes_collide_stay_apart(engine):
    engine.rows("CREATE MACRO hash(a, b, c) AS 1")
    assert keys.key_rows(engine, STORED)
    assert tidy(engine) == sorted(TIDY, key=str)


def test_a_column_that_makes_too_many_contexts_stays_on_its_rows(engine, monkeypatch):
    engine.rows("INSERT INTO raw_events VALUES (1, '7', 'a', 'impression', NULL, 'shop')")
    monkeypatch.setattr(keys, "MAX_CONTEXTS", 4)
    assert keys.key_rows(engine, STORED)
    assert tidy(engine) == sorted([*TIDY, ("7", "a", "impression", None, "shop")], key=str)
    with pytest.raises(duckdb.BinderException):
        engine.rows("SELECT x_page FROM contexts")


def test_too_many_labels_are_refused(engine, monkeypatch):
    monkeypatch.setattr(keys, "MAX_CONTEXTS", 3)
    assert not keys.key_rows(engine, STORED)
