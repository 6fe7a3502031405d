"""Tables are opened flat, and each keeps the count of its own unparsed lines."""

import pytest

from abkit.engine.duck import open_duckdb
from abkit.errors import InputError
from abkit.read.formats import open_file
from abkit.read.nested import flatten
from abkit.read.rows import copy_cells, open_flat, refuse_unparsed
from abkit.read.table import Reader, Rejects
from tests.support import refusal, write

NESTED = 'user,properties\nu1,"{""item"": ""x""}"\n'


@pytest.fixture
def engine():
    with open_duckdb() as opened:
        yield opened


def tables_of(engine, folder, **files):
    reader = Reader(engine.connection, engine.scratch, "utf-8", lambda name: name == "user")
    return [table for path in sorted(write(folder, **files).iterdir()) for table in open_file(path, path.name, reader)]


@pytest.mark.parametrize(
    ("suffix", "text", "column", "lines"),
    [
        ("csv", "user,item\nu1,x\n", "item", [3]),
        ("csv", NESTED, "properties.item", [3]),
        ("jsonl", '{"user": "u1", "properties": {"item": "x"}}\n', "properties.item", []),
    ],
)
def test_each_table_of_a_group_has_its_own_unparsed_lines(suffix, text, column, lines, engine, tmp_path):
    tables = tables_of(engine, tmp_path, **{f"a_{suffix}": text, f"b_{suffix}": text + "1,2,3\n"})
    with open_flat(tables, engine.connection) as flat:
        rows = engine.rows(flat.rows.query(flat.select({"file": "abkit_file", "item": flat.table.columns[column].sql})))
    assert sorted(rows) == [(0, "x"), (1, "x")]
    assert flat.unparsed == [Rejects(0, []), Rejects(1, lines)]
    assert engine.rows("SELECT table_name FROM duckdb_tables()") == []


def test_table_that_is_already_flat_keeps_its_rows_and_its_unparsed_lines(engine, tmp_path):
    table = flatten(tables_of(engine, tmp_path, a_csv=NESTED + "1,2,3\n"), engine.connection)
    with open_flat([table], engine.connection) as flat:
        pass
    assert engine.rows(flat.rows.query("SELECT count(*) FROM scanned")) == [(1,)]
    with pytest.raises(InputError, match=r"a\.csv: 1 rows do not parse, such as line 3"):
        refuse_unparsed(flat)


def test_small_table_is_refused_rather_than_cut(engine, tmp_path):
    with open_flat(tables_of(engine, tmp_path, a_csv="user,item\nu1,x\n,\nu2,y\n"), engine.connection) as flat:
        copy_cells(engine, "small", flat, {"user": "c0"}, 2, "Split it.")
        assert engine.rows("FROM small ORDER BY 1") == [("u1",), ("u2",)]
        with pytest.raises(InputError, match=r"over 1 rows\. Split it\."):
            copy_cells(engine, "small", flat, {"user": "c0"}, 1, "Split it.")


@pytest.mark.parametrize(
    ("command", "row"),
    [
        ("analyze", '{"variant": "NAME", "visitors": 1000, "conversions": 30}\n'),
        ("meta", '{"Experiment": "NAME", "CTR lift": "5%"}\n'),
    ],
)
def test_broken_json_line_in_totals_or_a_sheet_is_refused(command, row, tmp_path):
    text = row.replace("NAME", "a") + row[:20] + "\n" + row.replace("NAME", "b")
    assert "1 rows do not parse" in refusal(command, write(tmp_path, t_jsonl=text) / "t.jsonl")
