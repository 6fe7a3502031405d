"""What a question may name, and what it is told where it may not."""

import shlex

import numpy as np
import pandas as pd
import pytest

import abkit
from abkit.simulate.events import Scenario, simulate_events
from tests.support import START, cli_json, refusal


@pytest.fixture(scope="module")
def rows():
    rows = simulate_events(Scenario(users=1500, days=10, seed=2)).astype({"platform": str})
    number, rng = rows.user_id.cat.codes.to_numpy(), np.random.default_rng(0)
    treated = rows.user_id.isin(rows.user_id[rows.variant == "treatment"])
    is_order = rows.event == "purchase"
    return rows.assign(
        age=18 + number % 50,
        signup_date=(START - pd.to_timedelta(1 + number % 400, unit="D")).strftime("%Y-%m-%d"),
        last_seen=(START + pd.to_timedelta(number % 30, unit="D")).strftime("%Y-%m-%d"),
        login=np.char.add("name", number.astype(str)),
        contact_email="someone@example.com",
        kind=np.where(rows.user_id.isin(rows.user_id[is_order & rows.variant.notna()]), "buyer", "browser"),
        payment=pd.Series("card", rows.index).where(is_order),
        country=pd.Series(np.array(["de", "fr"])[number % 2], rows.index).where(is_order),
        engaged=rng.random(1500)[number] < np.where(treated, 0.6, 0.4),
        device=np.where((number % 4 == 0) & (rng.random(len(rows)) < 0.5), "tablet", "phone"),
        region=np.where(number < 40, "o'x\"; --", np.where(number % 2, "north", "south")),
        referred_by=np.char.add("u100", (number % 6).astype(str)),
        card_state=pd.Series(np.where(rng.random(len(rows)) < 0.1, "tapped", "ignored"), rows.index).where(
            rows.event == "impression"
        ),
        language=np.array(["en", "EN", "fr"])[number % 3],
        city=np.char.add("c", (number % 60).astype(str)),
    )


@pytest.fixture(scope="module")
def logs(rows):
    with abkit.open_logs(rows) as logs:
        yield logs


def sizes(result):
    return {", ".join(row.by.values()): row.control_totals.users + row.totals.users for row in result.metrics}


@pytest.mark.parametrize(
    ("where", "reason"),
    [
        ("event = 'purchase'", "what users did after entry"),
        ("revenue > 0", "what users did after entry"),
        ("purchases > 0", "what users did after entry"),
        ("conversion = 1", "what users did after entry"),
        ("payment = 'card'", "only after entry"),
        ("country = 'de'", "only after entry"),
        ("kind = 'buyer'", "tells exactly who counts in Conversion"),
        ("engaged", "spread differently in each variant"),
        ("last_seen > '2026-01-10'", "lie after entry"),
        ("variant = 'treatment'", "already compares"),
        ("timestamp > '2026-01-10'", "--from and --to"),
        ("user_id = 'u1'", "names users"),
        ("login LIKE 'name1%'", "names users"),
        ("referred_by = 'x'", "names users"),
        ("card_state_at_entry = 'tapped'", "may have changed card_state"),
        ("is_new = 'new'", "true or false"),
        ("contact_email IS NULL", "names users"),
        ("user_id.upper() = 'U1' AND age > 1", "one expression"),
        ("COLUMNS('user_id') = 'u1'", "one expression"),
        ("age IN (SELECT 1 FROM read_text('/etc/hostname'))", "one expression"),
        ("age > 1; DROP TABLE user_facts", "one expression"),
        ("age >", "not valid SQL"),
        ("1 = 1", "names no column"),
        ("age > 30 OR position = 1", "join the two with AND"),
        ("platfrom = 'ios'", "Did you mean platform"),
        ('platform = "ios"', "single quotes"),
        ("platform = 'iOS'", "Did you mean ios"),
        ("platform > 3", "does not run"),
        ("position = 99", "Nothing is within"),
    ],
)
def test_misleading_or_faulty_filter_is_refused_and_the_logs_stay_open(logs, where, reason):
    with pytest.raises(abkit.InputError, match=reason) as raised:
        logs.slice(where)
    assert "name1" not in str(raised.value)
    assert logs.slice("age > 0", metric="conversion").metrics[0].totals.users > 700


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ({"by": "kind"}, "may have changed kind"),
        ({"by": ["age", "platform", "region"]}, "2 columns at most"),
        ({"by": ["city", "entry_date"]}, "shows up to 200"),
        ({"from_": "12/01/2026"}, "not a date"),
        ({"from_": "2026-01-10", "to": "2026-01-09"}, "Swap them"),
        ({"from_": "2026-03-01"}, "No user is within these days"),
        ({"after_days": -1}, "no whole number"),
        ({"after_days": 2, "metric": "retention_d1"}, "own first days"),
        ({"by": "position", "metric": "conversion"}, "no sum over impressions"),
        ({"metric": "ctrr"}, "Did you mean ctr"),
        ({"experiment": "ranker"}, "Did you mean ranker_v2"),
    ],
)
def test_faulty_question_is_refused(logs, question, reason):
    with pytest.raises(abkit.InputError, match=reason):
        logs.slice(**question)


@pytest.mark.parametrize(
    ("column", "values"), [("vip", [True, False]), ("plan", ["paid", "free"]), ("lifecycle_state", ["on", "off"])]
)
def test_column_of_a_table_with_no_times_is_judged_once_it_is_vouched_for(rows, column, values, tmp_path):
    (tmp_path / "logs").mkdir()
    rows.iloc[:, :11].to_parquet("logs/events.parquet")
    users = {"user_id": [f"u{n}" for n in range(1500)], column: [values[n % 3 > 0] for n in range(1500)]}
    pd.DataFrame(users).to_csv("logs/users.csv", index=False)
    words = ["slice", "logs", "--by", column, "--metric", "ctr"]
    doubted = cli_json(*words)
    assert doubted["judged"] == [] and doubted["metrics"][0]["lift_interval"]
    vouched = cli_json(*words, *shlex.split(doubted["notices"][0].partition(", add ")[2]))
    assert (vouched["judged"], vouched["notices"]) == (["treatment"], [])


def test_advice_to_vouch_for_a_refused_column_works(rows):
    rows.to_parquet("log.parquet")
    words = ["slice", "log.parquet", "--by", "engaged", "--metric", "ctr"]
    assert len(cli_json(*words, *shlex.split(refusal(*words).partition(", add ")[2]))["metrics"]) == 2


def test_report_names_no_user_through_a_segment(rows):
    result = abkit.analyze(rows[[*rows.columns[:11], "referred_by"]])
    assert "u100" not in result.to_json() and "referred_by (it holds user ids)" in result.to_json()


def test_tier_that_was_earned_in_the_experiment_makes_no_finding():
    """The treatment only spreads revenue more widely, and the tier is given by revenue."""
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"user_id": range(8000), "variant": ["control", "treatment"] * 4000})
    users["revenue"] = rng.gamma(np.where(users.variant == "control", 8, 2), np.where(users.variant == "control", 1, 4))
    users["tier"] = np.where(users.groupby("variant").revenue.rank(pct=True) > 0.5, "gold", "basic")
    doubted = abkit.analyze(users).experiment()
    assert doubted.findings == [] and any("may have changed tier" in notice for notice in doubted.notices)
    assert abkit.analyze(users, config={"users": {"segments": ["tier"]}}).experiment().findings


def test_other_spelling_of_a_value_is_pointed_out(logs):
    [notice] = logs.slice("language = 'en'", metric="conversion").notices
    assert "also has 'EN'" in notice and "lower(language) with 'en'" in notice
    for both in ("lower(language) = 'en'", "language IN ('en', 'EN')"):
        result = logs.slice(both, metric="conversion")
        assert (sizes(result), result.notices) == ({"": 1000}, [])


def test_what_a_variant_never_shows_is_zero_there(rows):
    is_new_slot = (rows.variant == "treatment") & (rows.position.fillna(0) == 1)
    shown = rows.iloc[:, :11].assign(
        surface=pd.Series(np.where(is_new_slot, "carousel", "grid"), rows.index).where(rows.event == "impression")
    )
    [row] = abkit.slice(shown, "surface = 'carousel'", metric="attributed_revenue_per_user").metrics
    assert row.reading.control_value == 0 < row.reading.value


@pytest.mark.parametrize("column", ["age", "signup_date", "region", "city", "entry_date", "active_days_before"])
def test_each_levels_filter_selects_it(logs, column):
    result = logs.slice(by=column, metric="conversion")
    assert sum(sizes(result).values()) == 1500
    for row in (result.metrics[0], result.metrics[1], result.metrics[-1]):
        [alone] = logs.slice(row.where, metric="conversion").metrics
        assert (alone.control_totals, alone.totals) == (row.control_totals, row.totals)


def test_many_values_keep_the_commonest_within_the_filter(logs):
    assert list(sizes(logs.slice(by="city", metric="conversion")))[-1] == "(other)"
    assert sizes(logs.slice("city IN ('c58', 'c59')", by="city", metric="conversion")) == {"c58": 25, "c59": 25}


def test_column_that_changes_within_users_is_about_impressions_or_entry(logs, rows):
    shown = logs.slice("device = 'tablet'")
    assert "conversion" in shown.left_out and "device_at_entry" in " ".join(shown.notices)
    tablets = rows[(rows.event == "impression") & (rows.device == "tablet") & (rows.variant == "treatment")]
    assert shown.metrics[0].totals.denominator == len(tablets)
    assert sum(sizes(logs.slice(by="device_at_entry", metric="conversion")).values()) == 1500


def test_misspelt_value_among_right_ones_is_pointed_out(logs):
    result = logs.slice("platform IN ('ios', 'andriod')", metric="ctr")
    assert result.notices == ["platform is never 'andriod'. Did you mean android?"]


def test_new_users_have_no_earlier_visit(logs, rows):
    entered = rows[rows.event == "assignment"].set_index("user_id").timestamp
    earlier = rows[rows.timestamp < rows.user_id.map(entered).astype("datetime64[s]") - pd.Timedelta(minutes=30)]
    days = earlier.groupby("user_id", observed=False).timestamp.agg(lambda times: times.dt.date.nunique()).fillna(0)
    assert sizes(logs.slice(by="is_new", metric="conversion")) == {"false": (days > 0).sum(), "true": (days == 0).sum()}
    assert sizes(logs.slice(by="active_days_before", metric="conversion"))["2 to 3"] == days.between(2, 3).sum()


def test_page_before_the_assignment_is_no_past_and_another_experiments_rows_are(rows):
    plain = rows.iloc[:, :11].astype({"experiment": object, "variant": object, "event": str})
    expected = sizes(abkit.slice(plain, by="is_new", metric="ctr"))
    assigned = plain[plain.event == "assignment"]
    pages = assigned.assign(
        event="page_view", experiment=None, variant=None, timestamp=assigned.timestamp - pd.Timedelta(seconds=2)
    )
    assert sizes(abkit.slice(pd.concat([plain, pages]), by="is_new", metric="ctr")) == expected
    old = plain.assign(
        experiment=plain.experiment.fillna("old"),
        variant=plain.variant.fillna(plain.user_id.cat.codes.mod(2).map({0: "control", 1: "treatment"})),
    )
    assert sizes(abkit.slice(old, by="is_new", metric="ctr", experiment="ranker_v2")) == expected


def test_log_with_no_past_cannot_tell_who_is_new(rows):
    with abkit.open_logs(rows[rows.timestamp >= START].iloc[:, :11]) as logs:
        with pytest.raises(abkit.InputError, match="cannot tell is_new"):
            logs.slice("is_new")
        assert logs.slice("entry_date < '2026-01-08'", metric="ctr").metrics[0].lift


def test_logs_own_is_new_wins(rows):
    own = rows.iloc[:, :11].assign(is_new=rows.age < 28)
    assert sizes(abkit.slice(own, by="is_new", metric="ctr")) == {"false": 1200, "true": 300}


def test_purchases_with_no_item_are_not_zero_for_each_item(rows):
    blind = rows.iloc[:, :11].assign(item_id=rows.item_id.where(~rows.event.isin(["purchase", "refund"])))
    assert "No id ties" in abkit.slice(blind, "item_id = 'i1'").left_out["revenue_per_user"]
