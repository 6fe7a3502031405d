"""The commands as users run them: refusals, exit codes, the database, and SQL."""

import gzip
import io
import math
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from statsmodels.stats.power import NormalIndPower

from tests.support import analyze, cli, cli_json, metrics, refusal, write

HEAD = "timestamp,user_id,event,variant\n"
GOOD = HEAD + "2026-01-05,a,impression,control\n2026-01-05,b,impression,t\n2026-01-05,b,click,t\n"
LONG = (GOOD + "".join(f"2026-01-05,u{n},click,t\n" for n in range(5000))).encode()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("notes.md", "", "no logs found"),
        ("log.csv", "timestamp,sku,event,variant\n2026-01-05,a,click,t\n", "columns.user_id"),
        ("log.csv", "timestamp,user_id,event\n2026-01-05,a,click\n", "columns.variant"),
        ("log.csv", "timestamp,user_id,event,group,bucket\n2026-01-05,a,click,t,t\n", "could each be the variant"),
        ("log.csv", HEAD + "2026-01-05,a,click,t\n", "only one variant"),
        ("log.csv", GOOD.replace("2026-01-05", "01/02/2026"), "input.date_order"),
        ("log.csv", 'user_id,variant,revenue\na,a,"1,234"\nb,b,5\n', "input.decimal"),
        ("log.csv", GOOD + "2026-01-05,b", "cut off"),
        ("log.csv", HEAD + "2026-01-05,a,assignment,a\n2026-01-05,b,assignment,b\n", "has no metric"),
        ("log.csv", GOOD + '2026-01-05,"b,click,t\n2026-01-05,b,click,t\n2026-01-05,b,click,t\n', "never closed"),
        ("log.csv", GOOD.replace(",t", ",é").encode("cp1252"), "input.encoding"),
        ("log.csv", HEAD + "".join(f"2026-01-05,{n},click,v{n}\n" for n in range(101)), "over 100 variants"),
        ("log.csv", "x" * 3_000_000, "over 2,000,000 bytes"),
        ("log.csv.gz", gzip.compress(LONG)[:-200], "cut off"),
        ("log.csv.zst", pa.compress(LONG, "zstd", asbytes=True)[:-200], "cut off"),
        ("log.parquet", b"PAR1 and no more", "cut off"),
        ("log.xlsx", b"PK and no more", "cut off"),
        ("log.jsonl", '{"user_id": 1}\n{"user_id": ', "cut off"),
        ("log.jsonl", '{"a":' * 5000 + "1" + "}" * 5000 + "\n", "nested"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_logs_are_refused_with_the_cause(name, content, words, tmp_path):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert words in refusal("analyze", tmp_path)
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[experiment]\ncontorl = 'a'", "Did you mean control?"),
        ("[columns]\nuser = 'id'", "Did you mean user_id?"),
        ("[columns]\nitem_id = 'skew'", "skew"),
        ("[experiment]\nprimary = 'ctrr'", "Did you mean ctr?"),
        ("format = 2", "Upgrade abkit"),
        ("time_zone = 'Mars'", "time_zone"),
        ("[input]\nencoding = 'hex'", "unknown input.encoding"),
        ("[input]\nencoding = 'undefined'", "unknown input.encoding"),
        ("[statistics]\nalpha = 5", "alpha"),
        ("[metrics.m]\ntype = 'sum'", "needs `value`"),
        ("[metrics.m]\ntype = 'any'\nwhere = 'nothing > 1'", "metrics.m.where"),
        ("[metrics.m]\ntype = 'any'\nwhere = 'true; DROP TABLE events'", "one expression"),
        ("[[", "not valid TOML"),
    ],
)
def test_bad_config_is_refused(config, words, tmp_path):
    assert words in refusal("analyze", write(tmp_path, log_csv=GOOD, abkit_toml=config))


def test_bad_options_are_refused_and_change_nothing(tmp_path):
    logs = write(tmp_path / "logs", log_csv=GOOD)
    assert "no such file" in refusal("analyze", "missing")
    assert "control, t" in refusal("analyze", logs, "--control", "x")
    assert "cannot write" in refusal("analyze", logs, "--json", logs / "log.csv" / "x.json")
    assert "is an input" in refusal("analyze", logs, "--out", logs / "log.csv")
    assert "not a size" in refusal("analyze", logs, "--memory-limit", "much")
    assert "not a time" in refusal("analyze", logs, "--until", "soon")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["log.csv"]
    assert (logs / "log.csv").read_text() == GOOD


def test_strict_turns_a_failed_check_into_exit_1(tmp_path):
    logs = write(tmp_path / "logs", log_csv=GOOD + "2026-01-05,,click,t\n" * 9)
    assert (cli("analyze", logs).exit_code, cli("analyze", logs, "--strict").exit_code) == (0, 1)


def test_init_writes_a_config_that_changes_nothing(tmp_path):
    logs = write(tmp_path / "logs", log_csv=GOOD.replace("user_id", "visitor"))
    before = analyze(logs)
    assert cli("init", logs).exit_code == 0 and analyze(logs) == before
    assert '# user_id = "visitor"' in (logs / "abkit.toml").read_text()
    assert "already exists" in refusal("init", logs)


def test_printed_sql_gives_the_reported_number(simulated, expected):
    simulated.to_parquet("log.parquet")
    query = cli("sql", "long_ctr", "log.parquet").stdout
    rows = pd.read_csv(io.StringIO(cli("sql", "log.parquet", "--query", query).stdout))
    assert rows.value[1] == pytest.approx(metrics(expected)["long_ctr"]["value"])
    assert "--query" in refusal("sql", "log.parquet", "--query", "SELECT nothing")


def test_plan_agrees_with_statsmodels():
    peer = NormalIndPower().solve_power(0.5 / 30, alpha=0.05, power=0.8, ratio=4)
    plan = cli_json(
        "plan", "--baseline", 10, "--sd", 30, "--lift", 0.05, "--share", 0.8, "--users-per-day", 1000, "--looks", "once"
    )
    assert plan["users"] == pytest.approx(5 * peer, rel=1e-4) and plan["days"] == math.ceil(plan["users"] / 1000)
    assert "one of --lift" in refusal("plan", "--baseline", 0.1)


def test_help_imports_no_heavy_library():
    code = "import sys, abkit.cli; print({'duckdb', 'numpy', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
