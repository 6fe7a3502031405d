"""Small builders that the tests share."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import abkit
from abkit.cli import main

ROOT = Path(__file__).parent.parent
START = pd.Timestamp("2026-01-05")


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data {name} is not beside this checkout")
    return path


def case(name):
    """A simulated input with a known truth, such as meaning/cancelled."""
    path = ROOT.parent / "shared" / "cases" / name
    if not path.exists():
        pytest.skip(f"the case {name} is not beside this checkout")
    return path


def cli(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def cli_json(*words):
    result = cli(*words, "--json", "-")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*words):
    result = cli(*words)
    assert result.exit_code == 2, result.output
    return result.stderr


def pasted(*words):
    """The result of the command with which the refusal of this one ends."""
    program, *advised = shlex.split(refusal(*words).strip().splitlines()[-1])
    assert program == "abkit"
    return cli_json(*advised)


def analyze(logs, **options):
    return json.loads(abkit.analyze(logs, **options).to_json())


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in pairs for name, leaf in leaves(item, f"{path}/{key}").items()}


def metrics(result, variant=None):
    rows = result["experiments"][0]["metrics"]
    return {row["name"]: row for row in rows if variant in (None, row["variant"])}


def checks(result):
    return {check["name"]: check for check in result["experiments"][0]["checks"]}


def log(rows, columns="hour user_id variant event item_id watch_pct revenue"):
    """A log from lines of words, in which - is empty and the first word is hours since the start."""
    names = columns.split()
    cells = [line.split() for line in rows.strip().splitlines()]
    frame = pd.DataFrame(
        [[None if c == "-" else c for c in row] + [None] * (len(names) - len(row)) for row in cells], columns=names
    )
    return frame.assign(timestamp=START + pd.to_timedelta(frame.pop("hour").astype(float), unit="h").dt.round("s"))


def crowded_log(seed, n=500):
    """Few users, items, ids and hours, so that ties, repeats and empty cells abound. Everyone enters at hour 20."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "hour": rng.integers(90, size=n),
            "user_id": rng.choice(list("abcdef"), n),
            "event": rng.choice(["impression", "click"], n),
            "item_id": rng.choice([*"xyz", ""], n),
            "impression_id": rng.choice([*"pqrstu", "", ""], n),
            "position": rng.permutation(n),
        }
    )
    entries = pd.DataFrame({"hour": 20, "user_id": list("abcdef"), "event": "assignment", "variant": list("ababab")})
    return pd.concat([rows, entries], ignore_index=True)


def credited(rows):
    """A log's impressions, with whether each earned a click, and its orders and revenue, worked out in pandas."""
    keys = ["user_id", "item_id"]
    rows = rows.astype(dict.fromkeys([*keys, "event"], str)).sort_values("timestamp", kind="stable")
    shown = rows[rows.event == "impression"].reset_index(names="row")

    def earning(event, window):
        own = rows.loc[rows.event == event, ["timestamp", "revenue", *keys]]
        return pd.merge_asof(
            own, shown[["timestamp", "row", *keys]], "timestamp", by=keys, tolerance=pd.Timedelta(window)
        )

    revenue = shown.row.map(earning("purchase", "7D").groupby("row").revenue.sum())
    return shown.assign(clicked=shown.row.isin(earning("click", "24h").row), revenue=revenue.fillna(0))


def write(folder, **files):
    """Write text files; `a_csv` is a.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text)
    return folder
