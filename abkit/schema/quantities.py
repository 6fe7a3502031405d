"""The units of a log's numbers, and the columns that could be put to use and are not."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from abkit.choices import Ask, Question
from abkit.errors import listing, setting
from abkit.names import plain_name, words_of
from abkit.schema import vocabulary
from abkit.schema.candidates import is_person
from abkit.schema.fates import fate_in
from abkit.schema.money import is_money
from abkit.schema.phrases import mentions

QUANTITIES = ("quantity", "qty")
# How many of each make one unit of a currency.
FRACTIONS = {"cents": 100, "pence": 100, "micros": 1_000_000}


class WatchCounts(NamedTuple):
    """A column's values above zero; those below 1, above 1 and above 5; and those with a % sign."""

    positive: int
    below_one: int
    above_one: int
    far_above: int
    signs: int


def seconds_in(name: str, given: str | None = None) -> float:
    """How long one unit of a column is. With no unit in its name, and none `given`, it holds seconds."""
    units = [*words_of(name), given]
    return next((vocabulary.TIME_UNITS[word] for word in units if word in vocabulary.TIME_UNITS), 1.0)


def watch_scale(name: str, counts: WatchCounts) -> int:
    """The value that stands for a whole viewing: 1 or 100."""
    if mentions(name, "ratio fraction share rate"):
        is_share = counts.far_above < counts.positive / 2
    else:
        few_above = counts.above_one <= 0.1 * counts.positive
        loops = not counts.far_above and counts.above_one < counts.positive / 2
        is_share = counts.below_one > 0 and (few_above or loops)
    return 1 if is_share and not counts.signs else 100


def is_ratio(name: str) -> bool:
    """A watch ratio is the time watched over the duration, which loops take past 1."""
    return mentions(name, "ratio")


def parts_of_a_unit(name: str) -> int | None:
    """What an amount is divided by, if its name says so, as `amount_cents` does."""
    return next((FRACTIONS[word] for word in words_of(name) if word in FRACTIONS), None)


def is_unit_price(name: str) -> bool:
    words = [word for word in words_of(name) if word not in FRACTIONS]
    return words[-1:] == ["price"] and not mentions(name, "total")


def is_about_orders(name: str) -> bool:
    """Whether revenue may depend on an extra column: a quantity, or an amount refunded."""
    return name in QUANTITIES or fate_in(name) == "refunded"


def describes_item(name: str) -> bool:
    """A price or a value on an impression is the item's; nobody paid it."""
    return words_of(name)[-1] in ("price", "value")


def device_column(columns: Collection[str]) -> str | None:
    """The column that says whose a row is, where it has no user."""
    return next((name for name in vocabulary.DEVICES if name in columns), None)


def may_be_paid(name: str) -> bool:
    return is_money(name) or mentions(name, "paid payment profit income earning rev usd eur gbp")


def unused_money(columns: Sequence[str]) -> Question:
    return Question(
        f"{listing(columns, 5)} may be money, and no metric uses it.",
        f"If it is what an order paid, add {setting('columns.revenue', columns[0])};"
        " if it is a user's total, define a metric of type sum.",
        (Ask("columns.revenue", tuple(columns)),),
        holds=False,
    )


def may_count_units(revenue: str) -> bool:
    """For the column that its name makes the revenue. An `amount` may be how many were bought."""
    return plain_name(revenue) in ("amount", "total", "value")


def rival_amounts(numbers: Sequence[str]) -> list[str]:
    return [name for name in numbers if (may_be_paid(name) or mentions(name, "price")) and not fate_in(name)]


def which_is_revenue(revenue: str, mean: float, rivals: Mapping[str, float]) -> list[Question]:
    """For a revenue that `may_count_units` and is always whole. `rivals` has the means of the other amounts."""
    if not (larger := [name.removesuffix("_column") for name, other in rivals.items() if other > mean]):
        return []
    return [
        Question(
            f"{revenue} is read as the revenue, but it is whole and below {listing(larger, 5)}, so it may count units.",
            f"Name what was paid, as in {setting('columns.revenue', larger[0])}."
            f" If {revenue} multiplies a price, rename it to quantity.",
            (Ask("columns.revenue", (*larger, revenue)),),
        )
    ]


def only_purchases_have(columns: Sequence[str]) -> Question:
    return Question(
        f"Purchases have no revenue, and only they have {listing(columns, 5)}.",
        f"If that is what was paid, add {setting('columns.revenue', columns[0])}.",
        (Ask("columns.revenue", tuple(columns)),),
        holds=False,
    )


def unread_item(columns: Sequence[str]) -> list[Question]:
    """For a log whose clicks no id links to impressions: whether one of its other columns would."""
    ids = [name for name in columns if words_of(name)[-1] == "id" and words_of(name)[1:]]
    if not (ids := [name for name in ids if not is_person(name) and not mentions(name, "session visit event row")]):
        return []
    return [
        Question(
            "No column is named like an item, so clicks are not matched to impressions.",
            f"If one of {listing(ids, 5)} is the item, add it, as in {setting('columns.item_id', ids[0])}.",
            (Ask("columns.item_id", (*ids, "")),),
            holds=False,
        )
    ]


def unread_watch_time(numbers: Sequence[str], texts: Sequence[str]) -> list[Question]:
    """For a log with no time or share watched: whether one of its other columns has it."""
    if spelled := [name for name in texts if vocabulary.rank_as(name, "watch_time") is not None]:
        text = f"{spelled[0]} holds no numbers, so there is no watch time."
        return [Question(text, "If it is the time watched, export it in seconds.", holds=False)]
    durations = [name for name in numbers if vocabulary.rank_as(name, "duration") is not None]
    others = [name for name in numbers if name not in durations]
    if not durations or not others:
        return []
    return [_names_no("watch_time", "the time watched", durations[0], others)]


def lacks_duration(watch_time: str, numbers: Sequence[str]) -> Question:
    return _names_no("duration", "the item's duration", watch_time, numbers)


def _names_no(role: str, meaning: str, known: str, options: Sequence[str]) -> Question:
    return Question(
        f"{known} gives no share watched without {meaning}, so there is no Long CTR.",
        f"Name that column in {setting(f'columns.{role}', 'COLUMN')}.",
        (Ask(f"columns.{role}", tuple(options)),),
        holds=False,
    )
