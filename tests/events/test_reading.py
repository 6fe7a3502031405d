"""However a log is saved, split or named, the result is the same."""

import gzip
import json
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abkit.names import key
from abkit.read.table import Column
from abkit.read.values import number_text
from abkit.schema.traits import is_session_id
from abkit.schema.vocabulary import knows_column
from abkit.simulate.events import Scenario, simulate_events
from tests.support import ROOT, analyze, checks, cli, log, metrics, write

SMALL = simulate_events(Scenario(users=30, days=12, seed=2)).astype({"timestamp": "datetime64[us]"})


@pytest.fixture(scope="module")
def clean():
    return essence(analyze(SMALL))


def essence(result):
    return result["rows"], result["experiments"]


def stamped(form):
    return SMALL.assign(timestamp=SMALL.timestamp.dt.strftime(form))


SECONDS = SMALL.timestamp.astype("int64") // 10**6
SPELLINGS = {
    "semicolons and decimal commas": SMALL.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs in UTF-16": SMALL.to_csv(index=False, sep="\t").encode("utf-16"),
    "BOM and CRLF": SMALL.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "title and blank rows": b"Export, January\n\n"
    + SMALL.to_csv(index=False).replace("\n", "\n\n,,,,,,,,,,\n", 3).encode(),
    "stray spaces": SMALL.to_csv(index=False).replace(",", " , ").encode(),
    "NA": SMALL.to_csv(index=False, na_rep="NA").encode(),
    **{
        name: frame.to_csv(index=False).encode()
        for name, frame in {
            "usual names": SMALL.rename(
                columns={"user_id": "Visitor ID", "variant": "ARM", "timestamp": "ts", "event": "eventName"}
            ),
            "event names": SMALL.assign(
                event=SMALL.event.cat.rename_categories({"purchase": "Order Completed", "impression": "view"})
            ),
            "percent signs": SMALL.assign(watch_pct=SMALL.watch_pct.map("{:g}%".format, na_action="ignore")),
            "watch share": SMALL.assign(watch_pct=SMALL.watch_pct / 100),
            "dollars": SMALL.assign(revenue=SMALL.revenue.map("${:,.2f}".format, na_action="ignore")),
            **{f"epoch times {n}": SMALL.assign(timestamp=SECONDS * n) for n in (1, 1000, 10**6, 10**9)},
            **{
                form: stamped(form)
                for form in (
                    "%Y%m%d%H%M%S",
                    "%d.%m.%Y %H:%M:%S",
                    "%m/%d/%Y %I:%M:%S %p",
                    "%b %d, %Y %H:%M:%S",
                    "%A %dth %B %y, %H:%M:%S",
                )
            },
            "ISO with Z": stamped("%Y-%m-%dT%H:%M:%S.000Z"),
            "offset": SMALL.assign(
                timestamp=(SMALL.timestamp + pd.Timedelta(hours=2)).dt.strftime("%Y-%m-%d %H:%M:%S +0200")
            ),
        }.items()
    },
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.slow
def test_spelling_does_not_change_the_result(name, clean, tmp_path):
    (tmp_path / "log.csv").write_bytes(SPELLINGS[name])
    assert essence(analyze(tmp_path)) == clean


def test_a_watch_time_gives_what_its_share_does_and_more():
    timed = metrics(analyze(SMALL.drop(columns="watch_pct").assign(watch_time_ms=SMALL.watch_pct * 2000, duration=200)))
    shared = {name: row["value"] for name, row in metrics(analyze(SMALL)).items() if name in timed}
    assert {"long_ctr", "watch_pct", "completion_rate"} < shared.keys() and "watch_time_per_user" in timed
    assert {name: timed[name]["value"] for name in shared} == pytest.approx(shared)


def save(frame, path):
    if path.suffix == ".xlsx":
        return frame.to_excel(path, index=False)
    if ".jsonl" in path.name:
        return frame.to_json(path, orient="records", lines=True, date_format="iso")
    if path.suffix == ".duckdb":
        with duckdb.connect(path) as connection:
            return connection.from_df(frame).create("log")
    if path.suffix == ".zst":
        return path.write_bytes(pa.compress(frame.to_csv(index=False).encode(), "zstd", asbytes=True))
    return frame.to_parquet(path, index=False) if path.suffix == ".parquet" else frame.to_csv(path, index=False)


FORMATS = ["csv", "csv.gz", "csv.zst", "parquet", "jsonl", "jsonl.gz", "xlsx", "duckdb"]


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 99), st.lists(st.sampled_from(FORMATS), min_size=1, max_size=4))
@pytest.mark.slow
def test_row_order_file_split_and_format_do_not_change_the_result(clean, tmp_path_factory, seed, formats):
    folder, rng = tmp_path_factory.mktemp("split"), np.random.default_rng(seed)
    shuffled = SMALL.sample(frac=1, random_state=seed)
    for number, extension in enumerate(formats):
        save(
            shuffled.iloc[number :: len(formats)][rng.permutation(SMALL.columns)], folder / f"part{number}.{extension}"
        )
    assert essence(analyze(folder)) == clean


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.slow
def test_each_format_under_an_awkward_name(extension, clean, tmp_path):
    save(SMALL, tmp_path / f"plain.{extension}")
    (tmp_path / f"plain.{extension}").rename(tmp_path / f"it's [a]*;--.{extension}")
    write(tmp_path, empty_csv="", header_csv="timestamp,user_id,event\n")
    assert essence(analyze(tmp_path)) == clean


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_frames(convert, clean):
    assert essence(analyze(convert(SMALL))) == clean


def test_file_per_event_in_daily_folders(clean, tmp_path):
    for (event, day), rows in SMALL.groupby(["event", SMALL.timestamp.dt.isocalendar().week], observed=True):
        (tmp_path / f"week={day}").mkdir(exist_ok=True)
        rows.drop(columns="event").dropna(axis=1, how="all").to_csv(
            tmp_path / f"week={day}" / f"{event}s.csv", index=False
        )
    assert essence(analyze(tmp_path)) == clean


def test_assignments_without_times(tmp_path):
    write(
        tmp_path,
        assignments_csv="user,group\n007,a\n7,b\n9007199254740993,b\n9007199254740992,b\n",
        events_csv="ts,user,event\n2026-01-05,007,impression\n2026-01-05,7,impression\n2026-01-06,7,click\n",
    )
    result = analyze(tmp_path)
    assert [v["users"] for v in result["experiments"][0]["variants"]] == [1, 3]
    assert (metrics(result)["ctr"]["value"], result["rows"]["used"]) == (1, 7)


def test_wide_rows_and_slates(tmp_path):
    wide = "ts,user,arm,item,click,watch_pct,revenue\n100,a,a,x,0,,\n100,b,b,x,1,80,5\n100,b,b,x,0,,\n"
    found = metrics(analyze(write(tmp_path / "wide", log_csv=wide)))
    assert [found[name]["value"] for name in ("ctr", "long_ctr", "revenue_per_user")] == [0.5, 0.5, 5]
    rows = [
        {"ts": 1767600000, "user": u, "arm": u, "event": "impression", "props": {"items": ["x", "y", "z", "w"]}}
        for u in "ab"
    ]
    rows.append({"ts": 1767600001, "user": "b", "event": "click", "props": {"items": ["y"]}})
    result = analyze(write(tmp_path / "slate", log_jsonl="\n".join(map(json.dumps, rows))))
    assert (metrics(result)["ctr"]["value"], result["rows"]["read"]) == (0.25, 3)


def test_duplicates_count_once_and_identical_rows_are_kept(tmp_path):
    rows = """0 b control impression z - - e0\n0 a t impression x - - e1\n1 a t impression x - - e1
        2 a t purchase x 5 o1\n3 a t purchase x 5 o1\n3 a t purchase y 2 o1\n4 a t click y\n4 a t click y"""
    for name in ("log.csv", "copy.csv"):
        log(rows, "hour user_id variant event item_id revenue order_id event_id").to_csv(tmp_path / name, index=False)
    result = analyze(tmp_path)
    assert result["rows"] == {"read": 16, "used": 6, "pre_period": 0, "duplicate": 10, "set_aside": {}}
    assert metrics(result)["average_order_value"]["value"] == 7
    assert ": 1." in checks(result)["identical_rows"]["message"]


def test_bad_rows_are_counted_by_reason_and_a_stray_date_closes_no_window(clean, tmp_path):
    bad = ["2099-01-01,u1,click,,,i1,,,,,", "soon,u1,click,,,i1,,,,,", "2026-01-09,,click,,,i1,,,,,", "2026-01-09,u1"]
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress((SMALL.to_csv(index=False) + "\n".join(bad) + "\n").encode()))
    result = analyze(tmp_path)
    assert list(result["rows"]["set_aside"].values()) == [1] * 4
    assert result["experiments"][0]["metrics"] == clean[1][0]["metrics"]
    assert "are set aside" in checks(result)["bad_rows"]["message"]
    assert ["soon"] in [problem["examples"] for problem in result["problems"]]
    write(tmp_path, more_csv="timestamp,user_id,event\n2026-01-09,,click\n")
    assert checks(analyze(tmp_path))["bad_rows"]["status"] == "fail"


@pytest.mark.parametrize("noon", ["2026-01-05 14:00+02", "2026-01-05T07:00:00-05:00", "2026-01-06T01:00:00 NZ"])
def test_offset_is_kept_however_short_the_timestamp(noon, tmp_path):
    rows = f"ts,user,arm,event\n2026-01-05T12:00:00Z,a,a,impression\n{noon},b,b,impression\n"
    query = "SELECT count(DISTINCT time_us), count(*) FROM events"
    assert cli("sql", write(tmp_path, log_csv=rows), "--query", query).stdout.endswith("\n1,2\n")


def test_identical_rows_are_found_among_slates_that_share_a_moment():
    rows = """0 b control impression z 1\n0 a t impression x 1\n0 a t impression y 33\n0 a t impression w 1
        1 a t impression x 2\n1 a t impression x 2\n1 a t impression x 2\n1 a t click x 2"""
    result = analyze(log(rows, "hour user_id variant event item_id position"))
    assert ": 2." in checks(result)["identical_rows"]["message"]


@pytest.mark.parametrize(("written", "read"), [("nan", None), ("NaN", None), ("1.5", "1.5")])
def test_typed_nan_is_empty_as_either_engine_writes_it(written, read):
    assert duckdb.sql(f"SELECT {number_text(Column(repr(written), 'number'))}").fetchall() == [(read,)]


def test_price_is_multiplied_by_quantity():
    frame = log("0 b control purchase 10 1\n0 a t purchase 10 3", "hour user_id variant event price quantity")
    assert metrics(analyze(frame))["revenue_per_user"]["value"] == 30


def test_mixed_currencies_need_rates():
    frame = log("0 b control purchase 10 USD\n0 a t purchase 10 eur", "hour user_id variant event revenue currency")
    assert "no rate" in analyze(frame)["experiments"][0]["left_out"]["revenue_per_user"]
    result = analyze(frame, config={"currency": {"report": "USD", "rates": {"EUR": 1.1}}})
    assert (metrics(result)["revenue_per_user"]["value"], result["currency"]) == (11, "USD")


def test_per_user_table_never_sums_mixed_currencies():
    table = pd.DataFrame(
        {"user": [1, 2], "arm": ["a", "b"], "visits": [2, 3], "revenue": 10, "currency": ["USD", "EUR"]}
    )
    assert "no rate" in analyze(table)["experiments"][0]["left_out"]["revenue"]
    assert (
        metrics(analyze(table, config={"currency": {"report": "USD", "rates": {"EUR": 2}}}))["revenue"]["value"] == 20
    )


def test_extra_columns_may_have_any_name():
    """Awkward names, and every word of the views and of the queries over them."""
    files = [file for file in (ROOT / "sql").glob("*/*.sql") if file.parent.name != "offline"]
    words = {word for file in files for word in re.findall(r"[a-z_]{3,}", re.sub(r"--.*", "", file.read_text()))}
    names = {key(word): word for word in sorted(words) if not knows_column(word)}.values()
    config = {
        "metrics": {"median": {"type": "quantile", "quantile": 0.5, "value": "watch_pct", "window_days": 2}},
        "users": {"segments": ["platform"], "exclude": ["u1"]},
    }
    config["metrics"]["top"] = {"type": "any", "where": "event = 'click'", "per": "impression"}
    config["metrics"]["path"] = {
        "type": "funnel",
        "steps": ["event = 'impression'", "event = 'click'"],
        "per": "session",
    }
    names = [name for name in names if not is_session_id(name) and name != "is_new"]
    odd = SMALL.join(pd.DataFrame("x", SMALL.index, ['a"b; --', "国", "select", *names]))
    assert essence(analyze(odd, config=config)) == essence(analyze(SMALL, config=config))


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_files_that_are_read_together_keep_their_own_folders_and_faults(extension, tmp_path):
    for platform, rows in SMALL.groupby("platform", observed=True):
        save(rows.drop(columns="platform"), write(tmp_path / f"platform={platform}") / f"part-0a1f.{extension}")
    with (tmp_path / f"platform=ios/part-0a1f.{extension}").open("a") as file:
        file.write("1,2\n")
    result = analyze(tmp_path)
    assert result["experiments"][0]["segments"] == analyze(SMALL)["experiments"][0]["segments"]
    assert [("platform=ios" in problem["file"], problem["rows"]) for problem in result["problems"]] == [(True, 1)]


def test_positions_with_a_decimal_comma_are_read(simulated, expected):
    simulated.astype({"position": float}).to_csv("events.csv", index=False, sep=";", decimal=",")

    def by_position(result):
        [ctr, *_] = (one for one in result["experiments"][0]["breakdowns"] if one["name"] == "position")
        return {level["level"]: level["lift"] for level in ctr["levels"]}

    assert by_position(analyze("events.csv")) == pytest.approx(by_position(expected))
