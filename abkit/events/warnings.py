"""What the input holds that may matter and is not used."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from abkit.config.settings import Config, names
from abkit.engine.base import Engine
from abkit.errors import listing, setting
from abkit.events.orders import order_warnings
from abkit.events.prepare import Log
from abkit.quoting import literal
from abkit.schema import vocabulary

# Unknown events are worth a warning from this share of the rows.
UNKNOWN_SHARE = 0.2
_MONEY = "revenue|gmv|spend|spent|sales|amount|paid|payment|profit|income|earning|(^|_)(rev|usd|eur|gbp)(_|$)|order_(value|total)"
_STEPS = "cart|basket|checkout|view|wish|select|shipping|payment_info|click|item|product|activity|profile"
# Events that vendors define, and that are no outcome.
_PLAIN = "identify alias create_alias set group page page_view page_ping page_leave screen screen_view session_start"
_PLAIN += (
    " session_end first_visit first_open user_engagement scroll autocapture transaction_item login flags_evaluated"
)
_PLAIN += " outbound_click feature_flag_called_outside_an_experiment exposure_outside_an_experiment"


def input_warnings(
    engine: Engine, log: Log, config: Config, passed_over: Sequence[str], has_duplicates: bool
) -> list[str]:
    unread = [*passed_over, *(source.label for source in log.loaded.sources if source.inferred and not source.stored)]
    names_only = listing([PurePath(label).name for label in unread], 5)
    found = [f"Not read, for an unknown type or no user column: {names_only}."] if unread else []
    if log.per_user:
        return found
    money = _unused_money(log, config)
    orders = order_warnings(engine, log, has_duplicates, seek_amounts=not money)
    return found + money + _unused_amounts(log) + orders + _unknown_events(log, config)


def _unused_money(log: Log, config: Config) -> list[str]:
    bought = log.filled.get("purchase")
    if bought and (bought["revenue"] or {"revenue", "purchase"} <= {*log.stored}):
        return []
    used = str(list(config.metrics.values())).lower()
    columns = [name for name, kind in log.extras.items() if kind in ("integer", "number") and re.search(_MONEY, name)]
    if unused := [name.removesuffix("_column") for name in columns if name.removesuffix("_column") not in used]:
        return [
            f"{listing(unused, 5)} may be money, and no metric uses it. If it is what an order paid, add"
            f" {setting('columns.revenue', unused[0])}; if it is a user's total, define a metric of type sum."
        ]
    return []


def _unused_amounts(log: Log) -> list[str]:
    """Beside purchases with amounts, it is no news that the steps before them have some too."""
    steps = _STEPS if log.filled.get("purchase", {"revenue": 0})["revenue"] else "^$"
    paid = [
        event
        for event, counts in log.filled.items()
        if counts["revenue"] and event not in vocabulary.EVENTS and not re.search(steps, event.lower())
    ]
    if not paid:
        return []
    purchases = ",".join([paid[0], *(["purchase"] if "purchase" in log.filled else [])])
    return [
        f"Rows of {listing(paid, 5)} have amounts, and count as neither purchase nor refund. If they are one, name all"
        f" such events, as in {setting('events.purchase', purchases)}, or in events.refund."
    ]


def _unknown_events(log: Log, config: Config) -> list[str]:
    configured = [name for given in config.events.values() for name in names(given)]
    known = {*vocabulary.EVENTS, "profile", "activity", "", *configured}
    rows = {event: counts["rows"] for event, counts in log.filled.items() if event not in ("assignment", "profile")}
    defined = str(list(config.metrics.values())).lower()
    unknown = [event for event in rows if event not in known and literal(event.lower()) not in defined]
    unknown = [event for event in unknown if not vocabulary.is_among(event, _PLAIN)]
    unknown = [event for event in unknown if (event or "").lower() not in config.sql_words]
    unknown.sort(key=lambda event: (-rows[event], event))
    guesses = {
        vocabulary.usual_event(word) or "impression": event
        for event in reversed(unknown)
        if (word := vocabulary.event_in_name(event))
    }
    guesses = {usual: event for usual, event in guesses.items() if usual not in log.filled}
    share = sum(rows[event] for event in unknown) / max(sum(rows.values()), 1)
    no_outcome = not (config.metrics or log.filled.keys() & {"click", "watch", "purchase"} or "click" in log.stored)
    if not unknown or (share < UNKNOWN_SHARE and not guesses and not no_outcome):
        return []
    said = f"{share:.0%} of events have unknown names, and count only as activity: {listing(unknown, 6)}."
    if no_outcome and not guesses:
        advice = setting("events.purchase", unknown[-1])
        return [f"{said} If one is the goal, add {advice} to measure it as conversion."]
    advice = " ".join(setting(f"events.{usual}", event) for usual, event in sorted(guesses.items()))
    advice = advice or setting("events.click", "NAME")
    return [f"{said} Say which is what, as in {advice}, or list them in events.activity."]
