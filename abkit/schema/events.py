"""Which logged names are the impression, the click and the purchase, and what to ask about the others."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from abkit.choices import Ask, Choice, Question
from abkit.config.settings import Config, names
from abkit.errors import InputError, listing, setting
from abkit.names import key
from abkit.schema import vocabulary
from abkit.schema.named import texts_in_sql
from abkit.schema.phrases import mentions

# For each logged name: its "rows", and those of them that have a value in each column.
Counts = Mapping[str, Counter[str]]
# The rows of each logged name, experiment and variant.
Splits = Mapping[tuple[str, str | None, str], int]
ASKED = ("impression", "click", "purchase")
# Beside a whole funnel, unknown events are worth a question from this share of the rows.
UNKNOWN_SHARE = 0.2
# A variant lacks an event if it would have this many rows of it by its size, and has at most this share of those.
EXPECTED_ROWS, LACKING_SHARE = 10, 0.05
# An event matters from this share of the rows of the rarest known one.
MATTERING_SHARE = 0.01
MAX_LISTED = 500
BOUNDS_OF_PLAYS = f"{vocabulary.PLAY_STARTS} {vocabulary.PLAY_COMPLETIONS}"


@dataclass(frozen=True)
class Events:
    """`kinds` has the names that stand for another event.

    `passive` are the logged names that are no sign of the user, and `unnamed` those that count as one unasked. The
    `starting` watches begin a play, and the `completing` ones reach the end of their item.
    """

    kinds: dict[str, str]
    choices: list[Choice]
    notes: list[str]
    questions: list[Question]
    passive: list[str]
    unnamed: list[str]
    starting: list[str]
    completing: list[str]


def resolve_events(
    counts: Counts, config: Config, vendor_events: Mapping[str, str], carried: set[str], splits: Splits
) -> Events:
    """`carried` are the events that other rows hold as columns."""
    given = {
        key(name): event for event, spelled in config.events.items() if event != "passive" for name in names(spelled)
    }
    passive = [name for name in sorted(counts) if key(name) in map(key, names(config.events.get("passive", ())))]
    kinds = _kinds(counts, given, config, vendor_events)
    known = {name: kinds.get(name, name) for name in sorted(counts) if kinds.get(name, name) in vocabulary.EVENTS}
    choices = [
        Choice(f"{event} event", name, "set" if key(name) in given else "certain", f"events.{event}")
        for name, event in known.items()
    ]
    notes = [f"The event '{name}' is read as {event}." for name, event in kinds.items() if key(name) not in given]
    if shown := [name for name in passive if known.get(name) == "impression"]:
        raise InputError(f"abkit.toml: events.passive names {shown[0]}, but impressions are visits. Remove it.")
    others = sorted(
        counts.keys() - known.keys() - {"profile", *passive}, key=lambda name: (-counts[name]["rows"], name)
    )
    if others:
        notes.append(f"These events count only as activity: {_with_counts(others, counts, MAX_LISTED)}.")
    unnamed = [
        name for name in others if key(name) not in given and not vocabulary.is_among(name, vocabulary.PLAIN_EVENTS)
    ]
    unknown = [name for name in unnamed if name.lower() not in texts_in_sql(config)]
    present = {*known.values(), *carried}
    questions = [
        *_absent_names(counts, config),
        *_which_is_which(unknown, counts, known, present, config),
        *_in_some_variants(unknown, counts, known, splits),
        *_other_amounts(unknown, counts, known, config),
        *_other_watches(unnamed, counts, known, config),
    ]
    watches = [name for name, event in known.items() if event == "watch"]
    starting = [name for name in watches if vocabulary.is_among(name, vocabulary.PLAY_STARTS)]
    completing = [name for name in watches if vocabulary.is_among(name, vocabulary.PLAY_COMPLETIONS)]
    return Events(kinds, choices, notes, questions, passive, unnamed, starting, completing)


def _kinds(
    counts: Counts, given: Mapping[str, str], config: Config, vendor_events: Mapping[str, str]
) -> dict[str, str]:
    """An event that the config maps gets no guessed names."""
    logged = {*counts}
    usual = {name: vocabulary.usual_event(name) or vendor_events.get(name) for name in logged}
    of_players = [name for name in logged if vocabulary.is_among(name, vocabulary.PLAYER_EVENTS)]
    of_players += (bounds := [name for name in logged if vocabulary.is_among(name, BOUNDS_OF_PLAYS)])
    usual |= {name: "watch" for name in of_players if _mostly_has(counts[name], "watch_time", "watch_pct")}
    if any(usual[name] == "watch" and _mostly_has(counts[name], "watch_time", "watch_pct") for name in logged):
        usual |= dict.fromkeys(bounds, "watch")
    if "impression" not in usual.values():
        usual |= {name: "impression" for name in logged if vocabulary.is_among(name, vocabulary.VIEWS)}
    usual |= dict.fromkeys(_beside_lists(usual, given))
    if vocabulary.SALE in logged and "purchase" not in config.events:
        # An app that reports its sales to Amplitude often logs each under a name of its own as well.
        usual |= {name: "activity" for name in logged - {vocabulary.SALE} if usual[name] == "purchase"}
    kinds = {}
    for name in sorted(logged):
        guess = usual[name] if usual[name] not in config.events or key(name) == usual[name] else None
        if (event := given.get(key(name), guess)) and event != name:
            kinds[name] = event
    return kinds


def _mostly_has(counts: Counter[str], *columns: str) -> bool:
    return any(counts[column] > counts["rows"] / 2 for column in columns)


def _beside_lists(usual: Mapping[str, str | None], given: Mapping[str, str]) -> list[str]:
    """The events of banners and other content, where the log has those of item lists. Their rates do not mix."""
    kinds = {name: given.get(key(name), kind) for name, kind in usual.items()}
    banners = [name for name in usual if vocabulary.is_among(name, vocabulary.PROMOTIONS)]
    chosen = any(given.get(key(name)) == "impression" for name in banners)
    lists = any(kind == "impression" and name not in banners for name, kind in kinds.items())
    content = [name for name in usual if name == "select_content" and "select_item" in usual]
    return content + (banners if lists and not chosen else [])


def _with_counts(logged: list[str], counts: Counts, limit: int) -> str:
    return listing((f"{name[:60]} ({counts[name]['rows']:,})" for name in logged), limit)


def _absent_names(counts: Counts, config: Config) -> list[Question]:
    """A name that no row has may be misspelt, or may only be rare."""
    logged = {*map(key, counts)}
    absent = {
        event: [name for name in names(spelled) if key(name) not in logged]
        for event, spelled in config.events.items()
        if event not in ("activity", "passive")
    }
    return [
        Question(f"events.{event} names {listing(lacking)}, which no row has.", "Check its spelling.", holds=False)
        for event, lacking in absent.items()
        if lacking
    ]


def _which_is_which(
    unknown: list[str], counts: Counts, known: Mapping[str, str], present: set[str], config: Config
) -> list[Question]:
    """The verdict waits where the answer could change which metric decides."""
    if not unknown:
        return []
    missing = [event for event in (*ASKED, "watch") if event not in present and event not in config.events]
    proposals = {event: name for event in missing if (name := _proposal(event, unknown, counts, known))}
    half_a_ctr = _may_complete_ctr(unknown, counts, known, present, missing)
    has_outcome = bool(present & {"click", "purchase"}) or {"impression", "watch"} <= present
    no_outcome = not config.metrics and not has_outcome
    holds = bool(proposals or half_a_ctr or no_outcome) and not _has_primary(config)
    rows = {name: counts[name]["rows"] for name in counts if known.get(name, name) not in ("assignment", "profile")}
    share = sum(rows[name] for name in unknown) / sum(rows.values())
    resembles = any(vocabulary.event_in_name(name) for name in unknown) and bool({*missing} & {*ASKED})
    if not (proposals or half_a_ctr or no_outcome or resembles or share >= UNKNOWN_SHARE):
        return []
    asked = [event for event in missing if event in ASKED or event in proposals]
    if not asked and config.events:
        return []
    asks = [
        Ask(f"events.{event}", tuple(unknown), (proposals[event],) if event in proposals else (), True)
        for event in asked
    ]
    text = f"{share:.0%} of events have unknown names, and count only as activity: {_with_counts(unknown, counts, 30)}."
    if not asked:
        return [Question(text, "If one is an impression, a click or a purchase, name it in [events].", holds=False)]
    flags = " ".join(setting(f"events.{event}", proposals.get(event, "NAME")) for event in asked)
    advice = f"Say which is the {', which the '.join(asked)}, as in {flags}. Give no name where none is."
    return [Question(text, advice, tuple(asks), holds)]


def _may_complete_ctr(
    unknown: list[str], counts: Counts, known: Mapping[str, str], present: set[str], missing: list[str]
) -> bool:
    """Whether the log has impressions or clicks, and an unknown event could be the other. Clicks are the rarer."""
    if "impression" in present:
        return "click" in missing
    clicks = sum(counts[name]["rows"] for name, event in known.items() if event == "click")
    return "click" in present and "impression" in missing and sum(counts[name]["rows"] for name in unknown) > clicks


def _has_primary(config: Config) -> bool:
    each = bool(config.experiments) and all(plan.primary for plan in config.experiments.values())
    return bool(config.experiment.primary) or each


def _proposal(event: str, unknown: list[str], counts: Counts, known: Mapping[str, str]) -> str | None:
    """The one name that has a word of the event's own, and whose rows look like that event's."""

    def is_named(name: str, kind: str) -> bool:
        word = vocabulary.event_in_name(name)
        return bool(word) and (vocabulary.usual_event(word or "") or "impression") == kind

    def has(name: str, *columns: str) -> bool:
        return _mostly_has(counts[name], *columns)

    def rows_of(kind: str) -> int:
        alike = [name for name in counts if known.get(name) == kind or (name in unknown and is_named(name, kind))]
        return sum(counts[name]["rows"] for name in alike)

    def looks_right(name: str) -> bool:
        if event == "purchase":
            return has(name, "revenue", "order_id")
        if event == "watch":
            return has(name, "watch_pct", "watch_time")
        is_commonest = counts[name]["rows"] == max(count["rows"] for count in counts.values())
        return (has(name, "item_id", "impression_id") or is_commonest) and rows_of("impression") > rows_of("click")

    fitting = [name for name in unknown if is_named(name, event) and looks_right(name)]
    return fitting[0] if len(fitting) == 1 else None


def _lacking_variants(splits: Splits) -> dict[str, list[str]]:
    """For each name, the variants that have next to none of its rows, although others of their experiment do."""
    sizes: dict[str | None, Counter[str]] = defaultdict(Counter)
    by_variant: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
    for (name, experiment, variant), rows in splits.items():
        sizes[experiment][variant.casefold()] += rows
        by_variant[name, experiment][variant.casefold()] += rows
    lacking = defaultdict(list)
    for (name, experiment), logged in by_variant.items():
        share = logged.total() / sum(sizes[experiment][variant] for variant in logged)
        for variant, size in sorted(sizes[experiment].items()):
            if share * size >= EXPECTED_ROWS and logged[variant] <= LACKING_SHARE * share * size:
                lacking[name].append(variant)
    return lacking


def _in_some_variants(unknown: list[str], counts: Counts, known: Mapping[str, str], splits: Splits) -> list[Question]:
    """A variant may log some of its clicks, or of its impressions, under a name of its own."""
    rows = Counter[str]()
    for name, event in known.items():
        rows[event] += counts[name]["rows"]
    events = [event for event in (*ASKED, "watch") if rows[event]]
    if not unknown or not events:
        return []
    lacking = _lacking_variants(splits)
    least = MATTERING_SHARE * min(rows[event] for event in events)
    if not (odd := [name for name in unknown if name in lacking and counts[name]["rows"] >= least]):
        return []
    options = {event: (*odd, *(name for name in known if known[name] == event)) for event in events}
    example = "click" if "click" in events else events[0]
    named = [odd[0], *options[example][len(odd) :]]
    return [
        Question(
            f"Only some variants log {_with_counts(odd, counts, 30)}, which count only as activity.",
            f"If one is another name of a known event, add it, as in {setting(f'events.{example}', ','.join(named))};"
            f" if a system writes them with no user there, {setting('events.passive', ','.join(odd))};"
            f" and otherwise {setting('events.activity', ','.join(odd))}.",
            (
                *(Ask(f"events.{event}", options[event], several=True) for event in events),
                Ask("events.passive", tuple(odd), several=True),
                Ask("events.activity", tuple(odd), several=True),
            ),
        )
    ]


def _other_amounts(unknown: list[str], counts: Counts, known: Mapping[str, str], config: Config) -> list[Question]:
    """Events with amounts or orders, beside the purchases. It is no news that the steps before one have them too."""
    purchases = [name for name, event in known.items() if event == "purchase"]
    paid = [name for name in unknown if counts[name]["revenue"] or counts[name]["order_id"]]
    paid = [name for name in paid if not purchases or not mentions(name, vocabulary.STEPS)]
    if not paid or not purchases or config.events.keys() & {"purchase", "refund"}:
        return []
    refunds = [name for name, event in known.items() if event == "refund"]
    what = "amounts" if any(counts[name]["revenue"] for name in paid) else "order ids"
    return [
        Question(
            f"Rows of {listing(paid, 5)} have {what}, and count as neither purchase nor refund.",
            f"If they are purchases, add {setting('events.purchase', ','.join([*paid, *purchases]))};"
            f" if refunds, {setting('events.refund', ','.join([*paid, *refunds]))};"
            f" if neither, {setting('events.activity', ','.join(paid))}.",
            (
                Ask("events.purchase", (*paid, *purchases), several=True),
                Ask("events.refund", (*paid, *refunds), several=True),
                Ask("events.activity", tuple(paid), several=True),
            ),
        )
    ]


def _other_watches(unnamed: list[str], counts: Counts, known: Mapping[str, str], config: Config) -> list[Question]:
    """Events with a time watched. Beside known watches, leaving them out would make the watch time look whole."""
    timed = [name for name in unnamed if _mostly_has(counts[name], "watch_time")]
    if not timed or "watch" in config.events:
        return []
    watches = [name for name, event in known.items() if event == "watch"]
    return [
        Question(
            f"Rows of {listing(timed, 5)} have a time watched, and count as no watch.",
            f"If they tell of plays, add {setting('events.watch', ','.join([*timed, *watches]))};"
            f" if not, {setting('events.activity', ','.join(timed))}.",
            (Ask("events.watch", (*timed, *watches), several=True), Ask("events.activity", tuple(timed), several=True)),
            holds=bool(watches),
        )
    ]
