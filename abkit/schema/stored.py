"""What the names of a stored table tell before any row is fetched."""

from collections.abc import Iterable
from contextlib import suppress

from abkit.config.settings import Config
from abkit.errors import NeedsSetting
from abkit.names import key, plain_name, words_of
from abkit.read.table import Column, Table
from abkit.schema import fates, vendors, vocabulary
from abkit.schema.matching import match_roles
from abkit.schema.named import named_columns
from abkit.schema.phrases import mentions
from abkit.schema.roles import Roles, configured_columns

_BULKY = "payload raw body blob url referer referrer useragent note comment description debug stacktrace"
# What may be the unit, a session or the place of an impression, whichever segments are named.
_ALWAYS = (
    "id key session store shop school household team account region city cluster branch surface widget placement module"
    " carousel shelf page screen list category price quantity qty propensity pscore prob probability properties params"
    " creator author uploader seller artist channel merchant vendor publisher"
    " score prediction pctr model ranker random randomised randomized shuffled"
)


def roles_of(columns: Iterable[str], config: Config) -> Roles | None:
    """None if the names alone do not settle them, as in a vendor's export."""
    table = Table("", {name: Column(name) for name in columns}, "")
    if (config.input.preset or vendors.detect(table) or "none") != "none":
        return None
    given = {role: held for role in config.columns if (held := configured_columns(table, config, role))}
    with suppress(NeedsSetting):
        return match_roles(table, vocabulary.COLUMNS, given)
    return None


def event_of(table: str) -> str | None:
    """The event that a table is named after."""
    return vocabulary.usual_event(vocabulary.event_in_name(table) or "")


def names_of(events: Iterable[str]) -> list[str]:
    return [name for event in events for name in vocabulary.EVENTS[event].split()]


def unused_columns(columns: Iterable[str], binary: set[str], roles: Roles, of_events: bool, config: Config) -> set[str]:
    """Any column of a table with amounts may say that an order was not paid, so only its bulky ones are left."""
    named = {*map(key, named_columns(config)), *(key(column) for held in roles.values() for column in held)}
    only_segments = config.users.segments is not None and not roles.keys() & {"revenue", "order_id", "purchase"}

    def is_unused(column: str) -> bool:
        if key(column) in named or vocabulary.knows_column(column):
            return False
        endings = words_of(column)[-1], "".join(words_of(column)[-2:])
        if column in binary or (of_events and any(vocabulary.is_among(end, _BULKY) for end in endings)):
            return True
        is_needed = mentions(column, _ALWAYS) or plain_name(column).endswith("id") or fates.fate_in(column)
        return of_events and only_segments and not is_needed

    return set(filter(is_unused, columns))
