"""What a table of totals means is settled by its values, or else asked, and each answer works."""

from pathlib import Path

import pandas as pd
import pytest

from abkit.choices import Choice
from abkit.commands.from_totals import totals_in
from abkit.commands.inputs import gather
from abkit.config.settings import Config
from abkit.errors import NeedsSetting
from abkit.totals.bases import is_rounded, split_swings
from tests.support import case, checks, cli_json, metrics, shared, write

HEAD = "variant,visitors,conversions"
PLANS = f"plan,{HEAD}\nBasic,control,5000,250\nBasic,test,5000,320\nPlus,control,3000,150\nPlus,test,3000,200\n"
DAYS = pd.date_range("2026-03-02", periods=8)


def saved(table):
    Path("t.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
    return Path("t.csv")


def read(*paths):
    return totals_in(gather(sorted(paths)), Config())


def question(*paths):
    with pytest.raises(NeedsSetting) as raised:
        read(*paths)
    return raised.value.key, raised.value.choices[0], raised.value.sure


def result(table, *settings):
    path = table if isinstance(table, Path) else saved(table)
    return cli_json("analyze", path, *(f"--set={setting}" for setting in settings))


def pair(row):
    return row["control_value"], row["value"]


def counted(found):
    totals = metrics(found)["conversion"]["control_totals"]
    return totals["users"], totals["numerator"]


def level(name, visitors, conversions):
    return f"{name},control,{visitors},{conversions}\n{name},test,{visitors},{conversions + 120}\n"


def daily(**columns):
    table = pd.DataFrame({"date": DAYS.strftime("%F").repeat(2), "variant": ["control", "test"] * len(DAYS)})
    return table.assign(**{name: [values[n % len(values)] for n in table.index] for name, values in columns.items()})


@pytest.mark.parametrize(
    ("rows", "control"),
    [
        (level("All-in", 2000, 600), (10_000, 1000)),
        (level("All plans", 8000, 400), (8000, 400)),
        (level("", 700, 30), (8700, 430)),
        (level("All-in", 2000, 600) + "Total,control,10000,1000\nTotal,test,10000,1240\n", (10_000, 1000)),
        (level("", 700, 30) + "All,control,8700,430\nAll,test,8700,670\n", (8700, 430)),
        ("Total,Total,16000,920\n", (8000, 400)),
    ],
)
def test_level_is_a_subtotal_only_where_its_values_say_so(rows, control):
    assert counted(result(PLANS + rows)) == control


@pytest.mark.parametrize(
    ("rows", "sure", "as_total", "as_segment"),
    [
        (level("Total", 7500, 390), False, (7500, 390), (15_500, 790)),
        (level("All-in", 6000, 600), False, (6000, 600), (14_000, 1000)),
        (level("All-in", 8000, 900), False, (8000, 900), (16_000, 1300)),
        (level("Gesamt", 8000, 400), True, (8000, 400), (16_000, 800)),
    ],
)
def test_name_and_sums_that_disagree_are_a_question(rows, sure, as_total, as_segment):
    assert question(saved(PLANS + rows)) == ("input.subtotals", "true", sure)
    assert counted(result(PLANS + rows, "input.subtotals=true")) == as_total
    assert counted(result(PLANS + rows, "input.subtotals=false")) == as_segment


@pytest.mark.parametrize("rollups", [[["device"], ["country"], []], [["device"], []], [["country"], []], [[]]])
def test_subtotals_over_two_columns(rollups):
    cells = pd.MultiIndex.from_product([["control", "test"], ["phone", "laptop"], ["US", "UK"]])
    table = cells.to_frame(index=False, name=["variant", "device", "country"])
    table = table.assign(visitors=[400, 300, 200, 100] * 2, conversions=range(20, 28))
    sums = [table.groupby(["variant", *by], as_index=False)[["visitors", "conversions"]].sum() for by in rollups]
    assert counted(result(pd.concat([table, *sums]).fillna("All"))) == (1000, 86)


def test_stacked_breakdowns_with_blanks_are_not_added_up():
    rows = level("phone,", 600, 20) + level("laptop,", 400, 10) + level(",US", 700, 25) + level(",UK", 300, 5)
    assert question(saved(f"device,country,{HEAD}\n{rows}"))[0] == "input.subtotals"
    assert counted(result(Path("t.csv"), "input.subtotals=true")) == (1000, 30)


def test_variant_named_all_is_a_question():
    text = f"{HEAD}\ncontrol,1000,30\ntop,1000,40\nall,1000,50\n"
    assert question(saved(text))[0] == "input.subtotals"
    assert metrics(result(text, "input.subtotals=false"), "all")["conversion"]["value"] == 0.05
    assert result(text, "input.subtotals=true")["rows"]["set_aside"] == {"a total of other rows": 1}


def test_total_of_the_days_that_disagrees_is_warned_of():
    text = daily(visitors=[1000], conversions=[30]).to_csv(index=False) + "Total,control,6500,240\n"
    found = result(text)
    assert counted(found) == (8000, 240) and "6,500 visitors" in found["warnings"][0]


@pytest.mark.parametrize(
    ("base", "count", "fails"),
    [
        ("impressions", "clicks", True),
        ("visitors", "buyers", True),
        ("visitors", "orders", False),
        ("sessions", "clicks", False),
    ],
)
def test_count_above_its_base_on_one_day_fails_unless_it_can_be(base, count, fails):
    table = daily(**{base: [1000], count: [30, 31, 35]})
    table.loc[5, count] = 1001
    found = result(table)
    assert ("impossible_counts" in checks(found)) == fails
    assert (found["experiments"][0]["decisions"][0]["verdict"] == "invalid") == fails
    assert "impossible_counts" not in checks(result(table, "experiment.exclude_days=2026-03-04"))


@pytest.mark.parametrize("visitors", [20, 0])
def test_count_above_its_base_in_one_segment_fails(visitors):
    found = result(f"{PLANS}Pro,control,20,3\nPro,test,{visitors},25\n")
    assert f"test (Pro) has 25 for {visitors}" in checks(found)["impossible_counts"]["message"]


def test_running_totals_may_gain_more_conversions_than_visitors_in_a_day():
    table = daily(visitors=[1000] * 14 + [5] * 2, conversions=[30])
    table[["visitors", "conversions"]] = table.groupby("variant")[["visitors", "conversions"]].cumsum()
    found = result(table, "input.cumulative=true")
    assert "impossible_counts" not in checks(found) and counted(found) == (7005, 240)


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("stores", [50, 51])
def test_segment_with_too_many_values_counts_and_is_named(stores, dated):
    rows = "".join(level(f"s{n}", 1000 + n, 10) for n in range(stores))
    visitors = 1000 * stores + sum(range(stores))
    text = f"store,{HEAD}\n{rows}Total,control,{visitors},{10 * stores}\nTotal,test,{visitors},{130 * stores}\n"
    table = pd.read_csv(saved(text))
    found = result(table.assign(date="2026-03-02") if dated else table)
    assert counted(found) == (visitors, 10 * stores)
    assert bool(found["experiments"][0]["segments"]) == (stores == 50)
    assert ("store has 51 values" in " ".join(found["warnings"])) == (stores == 51)


def test_unused_columns_are_named():
    found = result(f"{HEAD},aov,owner,suspended\ncontrol,1000,30,9.5,Al,4\ntest,1000,40,9.7,Al,6\n")
    assert "These columns are not used: aov, owner." in found["mappings"]
    assert metrics(found)["suspended"]["p_value"] is not None


def test_reach_that_swings_is_compared_by_day_and_a_blank_day_is_named():
    table = daily(reach=[9000, 4000, 5000], spend=[20.5], purchases=[50, 60, 70, 80])
    table.loc[2, ["reach", "purchases"]] = None
    assert question(saved(table)) == ("input.totals", "day", True)
    found = result(table, "input.totals=day")
    assert pair(metrics(found)["purchases"]) == pytest.approx((410 / 7, 70))
    assert "2026-03-03" in checks(found)["missing_days"]["message"]
    assert found["rows"]["set_aside"] == {"a day with no counts": 1}
    assert not checks(result(table, "input.totals=day", "experiment.exclude_days=2026-03-03"))


def test_only_a_split_that_goes_up_and_down_swings():
    assert split_swings([[9000, 4000], [4000, 9000]] * 4)
    assert not split_swings([[9000, 1000], [4510, 490]] * 4)
    assert not split_swings([[10_000 - 1000 * day, 1000 * day] for day in range(1, 9)])


@pytest.mark.parametrize(
    ("columns", "base", "sure"),
    [
        ({"reach": [9000, 1000]}, "reach", False),
        ({"customers": [90], "visitors": [9000]}, "visitors", True),
        ({"sessions": [5000], "pageviews": [9000]}, "pageviews", False),
        ({"leads": [9000]}, "leads", False),
    ],
)
def test_unsettled_base_is_a_question(columns, base, sure):
    table = daily(**columns, orders=[45])
    assert question(saved(table)) == ("input.totals", base, sure)
    assert metrics(result(table, f"input.totals={base}"))["orders"]["control_value"] == 45 / 9000


def test_named_base_outranks_a_count_of_users():
    found = result(daily(users=[900], sessions=[3000], orders=[30]), "input.totals=sessions")
    assert metrics(found)["orders"]["value"] == 0.01


@pytest.mark.parametrize(("name", "scale"), [("gross_conversion", 1), ("trial_rate", 1), ("yield", 100)])
def test_rate_of_the_table_is_worked_out_over_the_days_that_have_both_counts(name, scale):
    table = daily(pageviews=[9000], clicks=[700, 800, 900], trials=[140, 130] * 6 + [None] * 4)
    table[name] = (scale * table.trials / table.clicks).fillna(0).round(3)
    found = result(table)
    assert pair(metrics(found)[name]) == pytest.approx((840 / 4800, 780 / 4800))
    assert {*metrics(found)} == {"ctr", "trials", name}
    assert "trials is in 12 of 16 rows" in found["experiments"][0]["notices"][0]


def test_rounding_must_not_hide_a_mismatch():
    assert is_rounded(0.195, 0.19505) and not is_rounded(0.195, 0.196) and not is_rounded(0.1, 0.14)


def test_dates_with_no_year_pair_across_files_and_take_the_year_of_the_start(tmp_path):
    table = daily(visitors=[1000], conversions=[30]).assign(date=DAYS.strftime("%a, %b %d").repeat(2)).drop(1)
    files = {f"{name}_csv": rows.drop(columns="variant").to_csv(index=False) for name, rows in table.groupby("variant")}
    folder = write(tmp_path / "logs", **files)
    assert "test has no totals for 1970-01-01" in checks(result(folder))["missing_days"]["message"]
    found = result(folder, "experiment.start=2026-03-03")
    assert counted(found) == (7000, 210) and "missing_days" not in checks(found)
    assert read(*folder.iterdir()).choices[-1].subject == "year of the dates"


@pytest.mark.parametrize(
    ("table", "asked", "control"),
    [
        (daily(visitors=[1000], conversions=[30]).rename(columns={"variant": "side"}), "columns.variant=side", 8000),
        (daily(visitors=range(1000, 2600, 100), conversions=[30]), "input.cumulative=true", 2400),
        (f"{HEAD}\ncontrol,500,5\ncontrol,490,4\ntest,500,5\ntest,510,6\n", "input.cumulative=false", 990),
        (PLANS.replace("3000", "5000"), "users.segments=plan", 10_000),
        (
            pd.concat(daily(tier=[tier], visitors=[500 * tier], conversions=[9 + tier, 3, 7, 8, 5]) for tier in (1, 2)),
            "users.segments=tier",
            12_000,
        ),
    ],
)
def test_first_value_of_each_question_mends_the_table(table, asked, control):
    key, value, _ = question(saved(table))
    assert f"{key}={value}" == asked and counted(result(table, asked))[0] == control


def test_files_of_unusual_names_may_be_the_variants(tmp_path):
    text = daily(visitors=[1000], conversions=[30])[::2].drop(columns="variant").to_csv(index=False)
    folder = write(tmp_path / "logs", red_csv=text, blue_csv=text)
    assert question(*folder.iterdir()) == ("input.variant_from_file_name", "true", False)
    assert counted(result(folder, "input.variant_from_file_name=true")) == (8000, 240)


def test_choices_are_recorded():
    assert read(saved(PLANS + level("All plans", 8000, 400))).choices == [
        Choice("base of the totals", "visitors", "certain", "input.totals"),
        Choice("running totals", "no", "certain", "input.cumulative"),
        Choice("subtotals", "All plans", "certain", "input.subtotals"),
        Choice("segments", "plan", "certain", "users.segments"),
    ]


def test_plan_named_all_in():
    assert metrics(result(case("meaning/all_in")))["conversion"]["lift"] == pytest.approx(-0.18)


def test_four_clicks_an_impression():
    assert checks(result(case("meaning/ctr_over_100")))["impossible_counts"]["status"] == "fail"


@pytest.mark.slow
def test_campaigns_with_a_blank_day():
    assert question(*shared("campaign").iterdir()) == ("input.totals", "day", True)
    purchases = metrics(result(shared("campaign"), "input.totals=day"))["of_purchase"]
    assert pair(purchases) == pytest.approx((522.793, 521.233), abs=1e-3)


@pytest.mark.parametrize(("settings", "name"), [([], "gross_conversion"), (["input.totals=clicks"], "enrollments")])
def test_free_trial_with_no_year_and_no_late_enrolments(settings, name):
    enrolments = metrics(result(shared("free_trial"), *settings))[name]
    assert pair(enrolments) == pytest.approx((3785 / 17_293, 3423 / 17_260))
