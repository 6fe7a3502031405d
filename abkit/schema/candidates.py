"""Which columns could play a role that no name fills, judged by their values too. The likeliest comes first."""

from collections.abc import Mapping

from abkit.names import words_of
from abkit.schema import vocabulary
from abkit.schema.controls import may_have_control
from abkit.schema.directions import online_direction
from abkit.schema.phrases import mentions
from abkit.schema.profile import MOSTLY, ColumnProfile

Columns = Mapping[str, ColumnProfile]
_VARIANT = (
    "variant variation group grp arm treat treated treatment test experiment experimental exp promo promotion condition"
    " campaign bucket offer assigned assignment ab server"
)
_NO_VARIANT = (
    "day week month year hour gender sex age device platform browser country source channel flag event item product app"
    " os schema"
)
_ID = "id uuid guid key no number email address"
_PERSON = (
    "user visitor customer client member player student patient person account cookie device shopper reader listener"
    " subscriber"
)
_UNIT = "store household session"
_NO_PERSON = "session order item product event transaction request page ad campaign visit"
# With no telling name, a variant has at most this many labels, and its rarest this share of its commonest's rows.
MAX_LABELS, BALANCE = 5, 0.6


def variants(columns: Columns) -> list[str]:
    scores = {}
    for name, column in columns.items():
        named = mentions(name, _VARIANT)
        balance = column.rarest / max(column.commonest, 1)
        few_labels = 2 <= column.distinct <= (12 if named else MAX_LABELS)
        if not few_labels or column.filled < column.rows / 2 or column.dates >= 0.5:
            continue
        if named or (online_direction(name) == "neither" and (_has_control(column) or balance >= BALANCE)):
            scores[name] = 2 * (named + _has_control(column) + balance) - 2.5 * mentions(name, _NO_VARIANT)
    least = max(0, max(scores.values(), default=0) / 2)
    return sorted((name for name in scores if scores[name] > least), key=lambda name: -scores[name])


def _has_control(column: ColumnProfile) -> bool:
    """Any column of numbers or flags has a 0 or a false."""
    are_words = column.numbers < MOSTLY and {*map(str.lower, column.labels)} - {"true", "false"}
    return bool(are_words and may_have_control(column.labels))


def sure_variant(columns: Columns) -> str | None:
    """The likeliest, if its name or labels speak of an experiment, and not only its shares, and no other's do."""
    signs = {
        name: mentions(name, _VARIANT) + _has_control(columns[name])
        for name in variants(columns)
        if not mentions(name, _NO_VARIANT)
    }
    best = [name for name, count in signs.items() if count == max(signs.values()) > 0]
    return best[0] if len(best) == 1 else None


def ids(columns: Columns) -> list[str]:
    """People before other things, then the finest first."""
    ranks = {
        name: (mentions(name, _PERSON), not mentions(name, _NO_PERSON), column.distinct)
        for name, column in columns.items()
        if column.whole and column.dates < 0.5 and column.distinct > MAX_LABELS and column.filled >= column.rows / 2
        if is_id(name) or (column.is_unique and column.numbers < MOSTLY and column.clocks < 0.5)
    }
    return sorted(ranks, key=lambda name: ranks[name], reverse=True)


def is_id(name: str) -> bool:
    """Whether the name is that of an id. `session` is one, and `sessions` a count."""
    words = [word for word in words_of(name) if word not in ("hash", "hashed")] or [name]
    last = words[-1].removesuffix("id") or "id"
    return last in f"{_ID} {_PERSON} {_UNIT}".split()


def sure_id(columns: Columns) -> str | None:
    """The likeliest, if it is the only id of a person or, with none, the only id that could be a unit's."""
    possible = ids(columns)
    people = [name for name in possible if mentions(name, _PERSON)]
    units = [name for name in possible if not mentions(name, _NO_PERSON)]
    sessions = [name for name in possible if mentions(name, "session")]
    best = people or units or sessions
    return best[0] if len(best) == 1 else None


def is_person(name: str) -> bool:
    return mentions(name, _PERSON) or vocabulary.rank_as(name, "user_id") is not None


def events(columns: Columns) -> list[str]:
    """Columns of words, those with the most usual names of events first."""
    signs = {
        name: count_event_names(column) + mentions(name, "event action step page type")
        for name, column in columns.items()
        if column.numbers < MOSTLY and column.dates < 0.5 and 2 <= column.distinct <= 200
    }
    return sorted((name for name in signs if signs[name]), key=lambda name: -signs[name])


def count_event_names(column: ColumnProfile) -> int:
    return sum(bool(vocabulary.event_in_name(label)) for label in column.labels)


def timestamps(columns: Columns) -> list[str]:
    def is_epoch(name: str, column: ColumnProfile) -> bool:
        return column.numbers >= MOSTLY and column.mean > 1e9 and mentions(name, "time timestamp tstamp date at ts")

    times = [name for name, column in columns.items() if column.dates >= MOSTLY or is_epoch(name, column)]
    return sorted(times, key=lambda name: (-columns[name].filled, -columns[name].distinct))
