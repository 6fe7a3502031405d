"""Which names are which events, from their counts."""

from collections import Counter

from abkit.choices import merged_asks
from abkit.config.file import parse_config
from abkit.schema.events import resolve_events


def rows(count, *filled):
    return Counter(dict.fromkeys(("rows", *filled), count))


def questions(counts, splits=None, **settings):
    return resolve_events(counts, parse_config(settings), {}, set(), splits or {}).questions


def proposals(counts):
    return {ask.setting: ask.proposal for ask in merged_asks(questions(counts))}


def test_a_tidy_log_gets_no_question():
    counts = {"impression": rows(900), "click": rows(90), "add_to_cart": rows(30), "like": rows(9)}
    assert questions(counts) == []


def test_unknown_names_are_listed_with_their_counts_and_hold_the_verdict():
    [question] = questions({"tile": rows(12_000), "open": rows(340)})
    assert "tile (12,000), open (340)" in question.text and question.holds
    assert [ask.setting for ask in question.asks] == ["events.impression", "events.click", "events.purchase"]


def test_a_word_alone_is_no_evidence_of_a_purchase():
    counts = {"card_shown": rows(900, "item_id"), "card_tapped": rows(90, "item_id"), "change of sort order": rows(50)}
    assert proposals(counts) == {
        "events.impression": ("card_shown",),
        "events.click": ("card_tapped",),
        "events.purchase": (),
    }
    assert proposals(counts | {"order sent": rows(9, "revenue")})["events.purchase"] == ("order sent",)


def test_an_event_rarer_than_the_clicks_cannot_be_their_impression():
    assert questions({"click": rows(800), "purchase": rows(10), "like": rows(50)}) == []
    assert questions({"click": rows(800), "purchase": rows(10), "tile": rows(5000)})[0].holds


def test_a_named_primary_is_not_held_for_events_that_it_does_not_read():
    counts = {"impression": rows(900), "open": rows(90), "purchase": rows(9)}
    assert questions(counts)[0].holds
    assert not questions(counts, experiment={"primary": "conversion"})[0].holds


def test_no_name_is_an_answer():
    counts = {"impression": rows(900), "like": rows(90), "purchase": rows(9)}
    assert questions(counts, events={"click": []}) == []


def test_other_events_with_amounts_hold_the_verdict_until_they_are_named():
    counts = {"Order Completed": rows(50, "revenue"), "renewal": rows(40, "revenue"), "cart_view": rows(9, "revenue")}
    [question] = questions(counts, events={"impression": [], "click": []})
    assert question.holds and "'events.purchase=renewal,Order Completed'" in question.advice
    assert questions(counts, events={"activity": ["renewal"], "impression": [], "click": []}) == []


def test_only_sql_names_an_event_and_a_label_does_not():
    counts = {"impression": rows(900), "open": rows(90)}
    assert questions(counts, metrics={"m": {"type": "any", "where": "true", "label": "'open'"}})
    assert not questions(counts, metrics={"m": {"type": "any", "where": "event = 'open'"}})


def test_a_setting_that_names_no_logged_event_is_said():
    [question] = questions({"purchase": rows(9)}, events={"purchase": ["purchase", "renewl"]})
    assert "renewl, which no row has" in question.text


def split_log(control, treatment):
    """Of an unknown event, so many rows are in each variant."""
    split = {"impression": (2000, 2000), "click": (500, 300), "purchase": (40, 40), "tap_v2": (control, treatment)}
    splits = {(name, None, arm): n for name in split for arm, n in zip("ab", split[name], strict=True) if n}
    return {name: rows(sum(split[name])) for name in split}, splits


def test_an_unknown_event_of_one_variant_holds_the_verdict_until_it_is_named():
    log = split_log(1, 200)
    [question] = questions(*log, experiment={"primary": "ctr"})
    assert question.holds and "--set events.click=tap_v2,click" in question.advice
    assert questions(*log, events={"click": ["tap_v2", "click"]}) == []
    assert questions(*log, events={"activity": ["tap_v2"]}) == []


def test_an_unknown_event_that_is_rare_or_in_every_variant_holds_nothing():
    assert questions(*split_log(0, 6)) == questions(*split_log(60, 140)) == []
