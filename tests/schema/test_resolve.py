"""The resolver is pure: these profiles are written by hand, and no engine runs."""

import pytest

from abkit.choices import Choice, merged_asks
from abkit.config.file import parse_config
from abkit.errors import NotUnderstood
from abkit.read.find import Found
from abkit.read.table import Column, Table
from abkit.schema.controls import usual_control
from abkit.schema.diagnosis import diagnose
from abkit.schema.guests import guest_ids
from abkit.schema.profile import ColumnProfile, Profile
from abkit.schema.resolve import resolve

ROWS = 1000
TIMES = ColumnProfile(ROWS, ROWS, 900, 1, 3, dates=1)
IDS = ColumnProfile(ROWS, ROWS, 100, 2, 30)
LIST = None


def labels(*names):
    return ColumnProfile(ROWS, ROWS, len(names), ROWS // len(names), ROWS // len(names), labels=names)


def numbers(mean, distinct=50, each=(1, 99)):
    return ColumnProfile(ROWS, ROWS, distinct, *each, numbers=1, mean=mean, labels=("2", "3"))


def table(name="log.csv", contained=None, **columns):
    cells = {key: Column(key, "text" if column else "list") for key, column in columns.items()}
    described = {key: column for key, column in columns.items() if column}
    return Profile(Table(name, cells, "rows"), [Found(name, (name,))], described, contained or {})


def log(**others):
    usual = {"timestamp": TIMES, "user_id": IDS, "event": labels("click", "impression"), "variant": labels("a", "b")}
    return table(**{name: column for name, column in (usual | others).items() if column is not False})


def mapping(profile, **settings):
    return resolve([profile], parse_config(settings)).mappings[0]


def asks(*profiles):
    return {ask.setting: ask for ask in merged_asks(diagnose(profiles, parse_config({})).questions)}


def test_usual_names_are_certain_and_a_setting_is_set():
    choices = resolve([log(who=IDS)], parse_config({"columns": {"user_id": "who"}})).choices
    assert Choice("user_id column", "who", "set", "columns.user_id") in choices
    assert {choice.basis for choice in choices if choice.value != "who"} == {"certain"}


@pytest.mark.parametrize(("values", "basis"), [(("1.2", "1.3"), "guessed"), (("control", "new"), "certain")])
def test_a_weak_name_is_certain_only_if_its_values_agree(values, basis):
    choices = mapping(log(variant=False, version=labels(*values))).choices
    assert Choice("variant column", "version", basis, "columns.variant") in choices


def test_totals_are_told_by_their_profile():
    totals = table("t.csv", variant=labels("a", "b"), visitors=numbers(5000), conversions=numbers(100))
    schema = resolve([totals], parse_config({}))
    assert (schema.kind, schema.bases, schema.mappings) == ("totals", ("visitors",), (None,))


def test_totals_may_lie_beside_orders_and_not_beside_a_log():
    totals = table("t.csv", variant=labels("a", "b"), visitors=numbers(5000))
    orders = table("orders.csv", user_id=IDS, date=TIMES, order_id=IDS, variant=labels("a", "b"))
    assert resolve([totals, orders], parse_config({})).kind == "totals"
    with pytest.raises(NotUnderstood, match="holds totals"):
        resolve([totals, log()], parse_config({}))
    assert asks(totals, log())["input.ignore"].proposal == ("*t.csv",)


def test_a_position_that_holds_words_is_none():
    assert "position" not in mapping(log(position=labels("recommended", "similar"))).roles
    assert mapping(log(position=numbers(3))).roles["position"] == ["position"]


def test_small_numbers_count_days_only_in_a_column_named_so():
    assert mapping(log(timestamp=False, day=numbers(7))).day_numbers
    assert not mapping(log(timestamp=numbers(7))).day_numbers


def test_the_day_of_a_month_is_no_time():
    with pytest.raises(NotUnderstood, match="no timestamp column"):
        mapping(log(timestamp=False, day=numbers(15), month=numbers(3)))


def test_a_list_of_clicks_within_another_list_makes_that_the_slate():
    columns = {"timestamp": TIMES, "user_id": IDS, "article_id": IDS, "in_view": LIST, "ids_clicked": LIST}
    read = mapping(table(contained={("ids_clicked", "in_view"): 1.0}, **columns))
    assert (read.roles["item_id"], read.roles["clicked_item"], read.slate) == (["in_view"], ["ids_clicked"], True)


@pytest.mark.parametrize(
    ("watched", "length"), [("watch_seconds", "video_duration_s"), ("play_time_ms", "Duration (ms)")]
)
def test_watch_time_and_duration_take_any_unit(watched, length):
    roles = mapping(log(**{watched: numbers(30), length: numbers(90)})).roles
    assert (roles["watch_time"], roles["duration"]) == ([watched], [length])


def test_a_variant_is_proposed_only_on_strong_evidence():
    weak = asks(log(variant=False, event_version=labels("v1", "v2"), colour=labels("blue", "red")))["columns.variant"]
    assert (weak.options, weak.proposal) == (("colour",), ())
    assert asks(log(variant=False, mail=labels("Coupon", "No E-Mail")))["columns.variant"].proposal == ("mail",)


def test_two_ids_of_people_are_a_question_with_no_proposal():
    ask = asks(log(user_id=False, shopper_no=IDS, household_member_no=IDS, session_no=IDS))["columns.user_id"]
    assert set(ask.options) == {"shopper_no", "household_member_no", "session_no"} and not ask.proposal


def test_a_row_for_each_user_and_day_is_no_log_of_events_whatever_the_files_name():
    days = table(
        "watch_result.csv",
        id=numbers(50, 100, (10, 10)),
        day=numbers(5, 10, (100, 100)),
        group=labels("A", "B"),
        watched=numbers(80),
    )
    assert asks(days)["input.sum_rows"].proposal == ("true",)


@pytest.mark.parametrize(
    ("variants", "control"),
    [
        (["control_a", "control_b", "new"], None),
        (["A", "B_old"], None),
        (["old_blue", "old_green"], None),
        (["B", "C"], None),
        (["C", "T"], "C"),
        (["A", "baseline"], "baseline"),
        (["golden", "bold"], None),
        (["als", "no_popularity_bias"], None),
        (["als", "old_items_boost"], None),
        (["baseline_plus_rerank", "production"], None),
        (["new_page", "old_page"], "old_page"),
        (["legacy_v1", "two_tower"], "legacy_v1"),
    ],
)
def test_a_control_is_named_by_whole_words_that_agree(variants, control):
    assert usual_control(variants) == control


def test_a_hashed_id_is_an_id():
    assert asks(log(user_id=False, session_id_hash=IDS))["columns.user_id"].proposal == ("session_id_hash",)


@pytest.mark.parametrize(("clock", "timestamp"), [("time", "date and time"), ("watch_time", "date")])
def test_a_date_is_joined_with_its_time_of_day_and_with_no_length_of_time(clock, timestamp):
    dates = ColumnProfile(ROWS, ROWS, 9, dates=1, labels=("2026-01-05",))
    profile = log(timestamp=False, date=dates, **{clock: ColumnProfile(ROWS, ROWS, 900, clocks=1)})
    assert mapping(profile).roles["timestamp"] == [timestamp]


@pytest.mark.parametrize(("mode", "is_nobody"), [("0", True), ("17", False)])
def test_user_0_among_numbered_users_is_nobody_only_if_it_has_the_most_rows(mode, is_nobody):
    users = ColumnProfile(ROWS, ROWS, 100, numbers=1, mode=mode)
    assert ("0" in guest_ids("user_id", log(user_id=users))) == is_nobody
