"""The header and the separator are found, and every line below the header is a row or is counted."""

import pytest

from abkit.engine.duck import open_duckdb
from abkit.read.delimited import Header, find_header
from abkit.read.formats import open_file
from abkit.read.rows import open_flat
from abkit.read.table import Reader

HEAD = "user,event,price\n"
ROWS = "u1,click,1.5\nu2,view,2.5\n"
KNOWN = {"user", "event", "price", "click"}.__contains__


def users_and_lost_lines(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "log.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_duckdb() as engine:
        tables = open_file(path, "log.csv", Reader(engine.connection, engine.scratch, encoding, KNOWN))
        with open_flat(tables, engine.connection) as flat:
            rows = engine.rows(flat.rows.query(flat.select({"user": flat.table.columns["user"].sql})))
    return sorted(user for (user,) in rows), flat.unparsed[0].lines


@pytest.mark.parametrize(
    "title", ["Export, January\n\n", "Export,,\n,,\n", "a,b,c,d,e\n", '"Export\n', '"Export\nof January"\n', "sep=,\n"]
)
def test_title_takes_no_row_along(title, tmp_path):
    assert users_and_lost_lines(tmp_path, title + HEAD + ROWS) == (["u1", "u2"], [])


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        (HEAD + ROWS + "1,2,3,4,5\n", [4]),
        (HEAD + "1,2\n" + ROWS, [2]),
        (HEAD + ROWS + "u3,view,1,x\nu4,view,1,x\nu5,view,1,x\n", [4, 5, 6]),
        ("Export\n" + HEAD + ROWS + "Total rows: 2\n", [5]),
        ("user;price\nu1;1,5\n3\nu2;2,5\n4;3,5;7\n", [3, 5]),
    ],
)
def test_ragged_row_is_counted_by_its_line(text, lost, tmp_path):
    assert users_and_lost_lines(tmp_path, text) == (["u1", "u2"], lost)


@pytest.mark.parametrize(
    ("text", "users"),
    [
        ("user,event\n#1,click\n#2,click\n3,click\n", ["#1", "#2", "3"]),
        ("user,event\n'1,click\n2',click\n3,click\n", ["'1", "2'", "3"]),
        ("user\na|b\nb|c\n", ["a|b", "b|c"]),
    ],
)
def test_mark_in_an_id_is_no_comment_quote_or_separator(text, users, tmp_path):
    assert users_and_lost_lines(tmp_path, text) == (users, [])


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("user,event\né€,click\n".encode("cp1252"), "cp1252"),
        ("\ufeffuser,event\né€,click\n".encode("utf-16-be"), "utf-8"),
        ("\ufeffuser,event\né€,click\n".encode("utf-16-le"), "utf-8"),
        ("user,event\r\né€,click\n".encode(), "utf-8"),
    ],
)
def test_encodings_and_mixed_line_ends(content, encoding, tmp_path):
    assert users_and_lost_lines(tmp_path, content, encoding) == (["é€"], [])


def test_known_word_in_a_row_does_not_make_it_the_header():
    lines = [(0, "Export"), (2, "who;what"), (3, "u1;click")]
    assert find_header(lines, KNOWN) == Header(2, ";", ["who", "what"])
