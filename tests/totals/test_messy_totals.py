"""Tables of totals that would count people twice, or compare unlike days."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support import checks, cli, cli_json, metrics, refusal, write

HEAD = "variant,visitors,conversions"
PLAIN = "control,10000,300\ntest,10000,340\n"
DEVICES = "mobile,control,6000,180\ndesktop,control,4000,120\nmobile,test,6000,204\ndesktop,test,4000,136\n"


def saved(table):
    Path("t.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
    return "t.csv"


def daily():
    days = pd.date_range("2026-03-02", periods=10).strftime("%F")
    rows = [(day, v, 1000 + 40 * (n % 3), 50 + n % 4) for n, day in enumerate(days) for v in ("control", "test")]
    return pd.DataFrame(rows, columns=["date", *HEAD.split(",")])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"device,{HEAD}\n{DEVICES}All devices,control,10000,300\nAll devices,test,10000,340", []),
        (f"device,{HEAD}\n{DEVICES},control,10000,300\n,test,10000,340", []),
        (f"{HEAD}\n{PLAIN}{PLAIN}", []),
        (f"week,{HEAD}\n1,control,5000,140\n1,test,5000,170\n2,control,10000,300\n2,test,10000,340", ["true"]),
        (f"week,{HEAD}\nW1,control,5000,140\nW1,test,5000,170\nW2,control,5000,160\nW2,test,5000,170", ["false"]),
        ("variant;visitors;conversions\ncontrol;10.000;300\ntest;10.000;340", []),
        (f'{HEAD}\ncontrol,"10,000",300\ntest,"10,000",340', []),
        ("variant,visitors,Conversion %\ncontrol,10000,3\ntest,10000,3.4", []),
        ("variant,visitors,conversion rate (%),conversions\ncontrol,10000,0.03,300\ntest,10000,0.034,340", []),
        ("variant,visitors,conversion rate,conversions\ncontrol,10000,3%,300\ntest,10000,0.034,340", []),
    ],
)
def test_each_visitor_counts_once(text, words):
    if words:
        assert "input.cumulative=true" in refusal("analyze", saved(text))
    row = metrics(cli_json("analyze", saved(text), *(f"--set=input.cumulative={word}" for word in words)))["conversion"]
    assert (row["totals"]["users"], row["control_value"], row["value"]) == pytest.approx((10000, 0.03, 0.034))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"goal,{HEAD}\nsignup,control,9000,900\nbuy,control,9000,90\nsignup,test,9100,990\nbuy,test,9100,70", "same"),
        (f"cut,level,{HEAD}\n" + "".join(f"{cut},{row}\n" for cut in "ab" for row in DEVICES.split()), "same visitors"),
        ("variant,visitors,Conversion %\ncontrol,10000,0.52\ntest,10000,0.61", "percentages or fractions"),
        ("variant,visitors,conversion rate\ncontrol,10000,0.3%\ntest,10000,0.34", "percentages or fractions"),
        ("variant,users,mean_watch_pct,sd_watch_pct\na,900,0.52,0.2\nb,900,0.55,0.2", "mean_watch_pct holds 0.55"),
        ("variant,users,mean_watch,sd_watch\na,900,52%,20%\nb,900,55,20%", "mean_watch mixes percentages"),
    ],
)
def test_doubtful_table_is_refused(text, cause):
    assert cause in refusal("analyze", saved(text))


def test_segments_of_one_size_count_once_they_are_named():
    text = f"device,{HEAD}\n" + DEVICES.replace("6000", "5000").replace("4000", "5000")
    assert "users.segments=device" in refusal("analyze", saved(text))
    assert metrics(cli_json("analyze", "t.csv", "--set", "users.segments=device"))["conversion"]["value"] == 0.034


def test_empty_cell_of_one_variant_is_refused():
    table = daily()
    assert "Write 0" in refusal("analyze", saved(table.assign(conversions=table.conversions.mask(table.index == 18))))


@pytest.mark.parametrize(("rows", "status"), [([18], "fail"), ([18, 19], "warn")])
def test_count_that_falls_to_zero_is_caught_and_its_advice_works(rows, status):
    table = daily()
    table.loc[rows, "conversions"] = 0
    assert checks(cli_json("analyze", saved(table)))["event_logging"]["status"] == status
    mended = cli_json("analyze", "t.csv", "--set", "experiment.exclude_days=2026-03-11")
    assert metrics(mended)["conversion"]["lift"] == 0 and "event_logging" not in checks(mended)


def test_day_that_every_variant_lacks_is_named():
    assert "2026-03-04" in checks(cli_json("analyze", saved(daily().drop([4, 5]))))["missing_days"]["message"]


def test_running_totals_survive_a_missing_snapshot():
    table = daily()
    table[["visitors", "conversions"]] = table.groupby("variant")[["visitors", "conversions"]].cumsum()
    found = cli_json("analyze", saved(table.drop(8)), "--set", "input.cumulative=true")
    assert {own["status"] for own in checks(found).values()} == {"pass"}
    assert metrics(found)["conversion"]["totals"]["users"] == table.visitors.max()


def test_cancelled_orders_beside_visitors_do_not_count(tmp_path):
    table = daily()
    orders = table.loc[table.index.repeat(6), ["date", "variant"]].reset_index(drop=True)
    orders = orders.assign(order_id=orders.index, user_id=orders.index, revenue=9, status=["paid", "cancelled"] * 60)
    files = {
        "visitors_csv": table.drop(columns="conversions").to_csv(index=False),
        "orders_csv": orders.to_csv(index=False),
    }
    found = cli_json("analyze", write(tmp_path / "logs", **files))
    assert "60 rows do not count as purchases, since their status is cancelled" in " ".join(found["mappings"])
    assert "not read" not in " ".join(found["mappings"])


@pytest.mark.parametrize("command", ["init", "report", "offline", "meta", "analyze"])
@pytest.mark.parametrize("address", ["jdbc:postgresql://me:hunter2@127.0.0.1/db", "host=127.0.0.1 password=hunter2"])
def test_misplaced_address_does_not_show_its_password(command, address):
    ran = cli(command, address)
    assert ran.exit_code == 2 and "hunter2" not in ran.output
