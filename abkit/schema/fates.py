"""What became of each order, by its own cells: which were not paid, which were refunded, and which rows are refunds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from abkit.choices import Ask, Basis, Choice, Question
from abkit.config.settings import Orders, names
from abkit.errors import listing, setting
from abkit.names import plain_name, words_of
from abkit.schema import vocabulary
from abkit.schema.orders import is_product, may_describe_a_line
from abkit.schema.phrases import mentions

Fate = Literal["cancelled", "failed", "refunded"]
FATES: dict[Fate, str] = {
    "cancelled": "cancel cancelled canceled cancellation void voided",
    "failed": "fail failed failure decline declined denied rejected unpaid unsuccessful expired abandoned",
    "refunded": "refund refunded return returned chargeback",
}
_PAID = "paid success successful succeeded complete completed captured settled confirmed approved"
_PAID_STATUS = f"{_PAID} ok done fulfilled shipped delivered"
_WAITING = "pending created new open initiated"
_ORDER = "order purchase payment transaction charge checkout financial"
# Words that add nothing to a fate, as in "Cancelled by customer" and `is_refunded`.
_FILLER = (
    f"is was has been by the {_ORDER} card authorization authorisation"
    " customer user buyer seller merchant admin system bank issuer fully full flag status"
)
_AMOUNT = "amount value total usd eur gbp"
_TIME = "at on dt ts date time datetime timestamp"
FALSE, EMPTY = "false", ""


class Mark(NamedTuple):
    """Rows with this value in the column. With no value, those in which it is true or filled."""

    column: str
    value: str | None = None

    def __str__(self) -> str:
        return f"{self.column} is {'set' if self.value is None else self.value or 'empty'}"


@dataclass(frozen=True)
class OrderProfile:
    """What the rows of purchases hold. There are `orders` of them, and `refunds` rows of refunds.

    `values` counts them by column and value, for the columns with few values, and `refund_values` the refunds. A later
    row takes the place of each one with an `overtaken` value. Other events have the marks in `elsewhere` too.
    `filled` counts the purchases for each column, and `nonzero` for each number or flag. `flags` are never above 1.
    `unkeyed` counts the purchases and refunds with no order id, and `reversals` the refunds logged as purchases.
    """

    values: Mapping[Mark, int] = field(default_factory=dict)
    refund_values: Mapping[Mark, int] = field(default_factory=dict)
    overtaken: frozenset[Mark] = frozenset()
    elsewhere: frozenset[Mark] = frozenset()
    filled: Mapping[str, int] = field(default_factory=dict)
    nonzero: Mapping[str, int] = field(default_factory=dict)
    flags: frozenset[str] = frozenset()
    orders: int = 0
    refunds: int = 0
    unkeyed: int = 0
    reversals: int = 0


@dataclass(frozen=True)
class Fates:
    """The marks that give each fate. `void` marks the refunds that were not made. `refunded` is a column of amounts."""

    marks: dict[Fate, list[Mark]]
    void: list[Mark]
    refunded: str | None
    choices: list[Choice]
    questions: list[Question]


def fate_in(text: str) -> Fate | None:
    """The fate that some word of a value or a column's name speaks of."""
    return next((fate for fate, words in FATES.items() if mentions(text, words)), None)


def _has_only(text: str, words: str) -> bool:
    return all(vocabulary.is_among(word, words) for word in words_of(text))


def _says_only(text: str, fate: Fate, also: str = "") -> bool:
    return _has_only(text, f"{FATES[fate]} {_FILLER} {also}")


def names_a_status(column: str) -> bool:
    """Whether the name is that of the order's or the payment's status. A coupon's or a customer's is not."""
    ends = "status state result outcome"
    return mentions(column, ends) and _has_only(column, f"{ends} {_ORDER} code id name")


def _means_paid(value: str) -> bool:
    return mentions(value, _PAID_STATUS) and _has_only(value, f"{_PAID_STATUS} {_FILLER}")


def _is_status(column: str, profile: OrderProfile) -> bool:
    """A bare `state` may be a place, so one of its values must be a status."""
    if column != "state":
        return names_a_status(column)
    values = [value or "" for name, value in (*profile.values, *profile.refund_values) if name == column]
    return any(fate_in(value) or mentions(value, f"{_PAID_STATUS} {_WAITING}") for value in values)


def _is_time(column: str) -> bool:
    return bool(re.fullmatch(f".*{vocabulary.TIME_SUFFIX}|(date|time)_.*", column))


def _counted_marks(profile: OrderProfile) -> dict[Mark, int]:
    """Every mark that some purchase has, with its rows."""
    # A negative purchase that says cancelled is a later status of its order.
    reversed_with = profile.refund_values if profile.reversals else {}
    counted = {mark: rows for mark, rows in reversed_with.items() if fate_in(mark.value or "") == "cancelled"}
    counted |= profile.values
    for column, filled in profile.filled.items():
        counted[Mark(column)] = profile.nonzero.get(column, filled)
        counted[Mark(column, EMPTY)] = profile.orders - filled
    for flag in sorted(profile.flags):
        counted[Mark(flag)] = profile.nonzero[flag]
        counted[Mark(flag, FALSE)] = profile.filled.get(flag, 0) - profile.nonzero[flag]
    return {mark: rows for mark, rows in counted.items() if rows > 0}


def _spelled(mark: Mark) -> str:
    """As a setting names it."""
    if mark.value is None:
        return mark.column
    return mark.value if mark.value and names_a_status(mark.column) else f"{mark.column}={mark.value}"


def _named(entry: str, marks: Iterable[Mark]) -> list[Mark]:
    """An entry of a setting is COLUMN=VALUE; or else a status, a value of another column, or a column."""
    column, equals, value = entry.partition("=")
    if equals:
        same_column = [mark for mark in marks if mark.column == plain_name(column) and mark.value is not None]
        return [mark for mark in same_column if (mark.value or "").casefold() == value.strip().casefold()]
    valued = [mark for mark in marks if mark.value and plain_name(mark.value) == plain_name(entry)]
    statuses = [mark for mark in valued if names_a_status(mark.column)]
    return statuses or valued or [mark for mark in marks if mark == Mark(plain_name(entry))]


def _all_named(entries: str | Sequence[str] | None, marks: Iterable[Mark]) -> list[Mark]:
    listed = names(entries if isinstance(entries, str) else tuple(entries or ()))
    return [*dict.fromkeys(mark for entry in listed for mark in _named(entry, marks))]


def refund_rows(profile: OrderProfile, settings: Orders) -> list[Mark]:
    """The marks of rows that are logged as purchases, and are refunds of other rows."""
    if settings.refund_rows is not None:
        return _all_named(settings.refund_rows, _counted_marks(profile))
    kinds = [mark for mark in profile.values if mentions(mark.column, "type kind")]
    kinds = [mark for mark in kinds if _has_only(mark.column, f"type kind {_ORDER} line row record")]
    return [mark for mark in kinds if _has_only(mark.value or "", "refund return chargeback")]


def _certain_fate(mark: Mark, profile: OrderProfile) -> Fate | None:
    """That of a status or a flag which says nothing else, and which only orders have."""
    text = mark.value or mark.column
    is_status = bool(mark.value) and _is_status(mark.column, profile)
    is_flag = mark.value is None and mark.column in profile.flags
    fate = fate_in(text)
    return (
        fate if fate and (is_status or is_flag) and _says_only(text, fate) and mark not in profile.elsewhere else None
    )


def _suspected_fate(mark: Mark, rows: int, profile: OrderProfile) -> Fate | None:
    """The fate that a mark may stand for. Any status may mean that nothing was paid, unless it is known not to."""
    column, value = mark
    is_flag = column in profile.flags
    if value is None:
        is_amount = column in profile.nonzero and not is_flag and not _is_time(column)
        is_listed = mentions(column, "status state") and any(name == column for name, _ in profile.values)
        return None if is_amount or is_listed or (rows == profile.orders and not is_flag) else fate_in(column)
    if is_flag or value == EMPTY:
        has_false = is_flag and profile.filled.get(column, 0) > profile.nonzero[column]
        is_telling = value == FALSE or (not has_false and (is_flag or _is_time(column)))
        of_payment = mentions(column, f"{_PAID} pay payment") or names_a_status(column)
        return "failed" if is_telling and of_payment and not fate_in(column) and rows < profile.orders else None
    if is_product(column):
        return None
    if fate := fate_in(value):
        return fate
    if rows == profile.orders or _means_paid(value):
        return None
    if _is_status(column, profile):
        return None if mark in profile.overtaken else "failed"
    # A flag in words that no reader of numbers knows, such as J and N.
    is_always_filled = profile.filled.get(column) == profile.orders
    is_worded = is_always_filled and _has_only(column, " ".join([*FATES.values(), "is was has flag paid"]))
    return (fate_in(column) or "failed") if is_worded else None


def _fate_of_unpaid(mark: Mark) -> Fate:
    """Of two rows at one time, a payment outranks a failure or a wait, and a cancellation outranks the payment."""
    text = mark.value or mark.column
    comes_first = mark.value in (FALSE, EMPTY) or fate_in(text) == "failed" or mentions(text, _WAITING)
    return "failed" if comes_first else "cancelled"


def resolve_fates(profile: OrderProfile, settings: Orders) -> Fates:
    counted = _counted_marks(profile)
    named_refunds = _all_named(settings.refunded, counted)
    refunded = _refund_column(profile, named_refunds, settings)
    marks: dict[Fate, list[Mark]] = {fate: [] for fate in FATES}
    marks["refunded"] = [] if refunded else named_refunds
    for mark in _all_named(settings.unpaid, counted):
        marks[_fate_of_unpaid(mark)].append(mark)
    answered = {mark for listed in marks.values() for mark in listed}

    maybe_unpaid: dict[Mark, int] = {}
    maybe_refunded: dict[Mark, int] = {}
    for mark, rows in counted.items():
        certain = _certain_fate(mark, profile)
        fate = certain or _suspected_fate(mark, rows, profile)
        # A column of amounts outranks a mark.
        is_set = bool(refunded) or settings.refunded is not None if fate == "refunded" else settings.unpaid is not None
        if not fate or is_set or mark in answered:
            continue
        if certain:
            marks[certain].append(mark)
        elif fate != "refunded":
            maybe_unpaid[mark] = rows
        elif not profile.refunds:
            maybe_refunded[mark] = rows
    void, maybe_void = _void_refunds(profile, settings)

    unpaid = [*dict.fromkeys([*marks["cancelled"], *marks["failed"], *void])]
    questions = [_are_they_paid(maybe_void | maybe_unpaid, unpaid)] if maybe_unpaid or maybe_void else []
    questions += [_are_they_refunded(maybe_refunded, marks["refunded"])] if maybe_refunded else []
    if (refunded or marks["refunded"]) and profile.refunds and profile.unkeyed and settings.refunded is None:
        questions.append(_counted_twice([Mark(refunded)] if refunded else marks["refunded"]))
    questions += _other_refund_columns(profile, refunded, settings)
    questions += _absent_marks(settings, [*counted, *profile.refund_values, *map(Mark, profile.filled)])
    return Fates(marks, void, refunded, _choices(unpaid, marks["refunded"], refunded, settings), questions)


def _void_refunds(profile: OrderProfile, settings: Orders) -> tuple[list[Mark], dict[Mark, int]]:
    """The statuses of refunds that were not made, and of those that may not have been.

    A refund that says cancelled speaks of its order.
    """
    statuses = [
        mark
        for mark in profile.refund_values
        if _is_status(mark.column, profile) or mark.column in ("refund_status", "refund_state")
        if fate_in(mark.value or "") not in ("cancelled", "refunded")
    ]
    if settings.unpaid is not None:
        return _all_named(settings.unpaid, statuses), {}
    void = [mark for mark in statuses if fate_in(mark.value or "") and _says_only(mark.value or "", "failed")]
    unknown = [mark for mark in statuses if mark not in void and not _means_paid(mark.value or "")]
    return void, {mark: rows for mark in unknown if (rows := profile.refund_values[mark]) < profile.refunds}


def _refund_columns(profile: OrderProfile) -> list[str]:
    amounts = [name for name, rows in profile.nonzero.items() if rows and name not in profile.flags]
    return [name for name in amounts if fate_in(name) == "refunded"]


def _refund_column(profile: OrderProfile, named: Sequence[Mark], settings: Orders) -> str | None:
    if settings.refunded is not None:
        numbers = [column for column, value in named if value is None and column in profile.nonzero]
        return next((name for name in numbers if name not in profile.flags and not _is_time(name)), None)
    # A bare `returns` may count them.
    sure = [name for name in _refund_columns(profile) if _says_only(name, "refunded", _AMOUNT)]
    sure = [name for name in sure if mentions(name, f"{_AMOUNT} refund refunded")]
    return sure[0] if len(sure) == 1 else None


def _other_refund_columns(profile: OrderProfile, refunded: str | None, settings: Orders) -> list[Question]:
    columns = [name for name in _refund_columns(profile) if may_describe_a_line(name)]
    if refunded or settings.refunded is not None or profile.refunds or not columns:
        return []
    return [
        Question(
            f"Purchases count in full, although some have {listing(columns, 5)}.",
            f"If that is the amount refunded, add {setting('orders.refunded', columns[0])};"
            f" if not, {setting('orders.refunded', '')}.",
            (Ask("orders.refunded", (*columns, "")),),
        )
    ]


def marks_choice(subject: str, marks: Iterable[Mark], key: str, is_set: bool) -> list[Choice]:
    shown = " or ".join(map(str, marks))
    if not shown:
        return []
    return [Choice(subject, shown, "set" if is_set else "certain", key)]


def _choices(unpaid: list[Mark], in_full: list[Mark], refunded: str | None, settings: Orders) -> list[Choice]:
    choices = marks_choice("unpaid orders", unpaid, "orders.unpaid", settings.unpaid is not None)
    if refunded:
        basis: Basis = "certain" if settings.refunded is None else "set"
        return [*choices, Choice("refunded orders", refunded, basis, "orders.refunded")]
    return choices + marks_choice("refunded orders", in_full, "orders.refunded", settings.refunded is not None)


def _entries(marks: Iterable[Mark]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_spelled, marks)))


def _with_rows(doubtful: Mapping[Mark, int]) -> str:
    return listing((f"{mark} ({rows:,})" for mark, rows in doubtful.items()), 20)


def _proposal(doubtful: Iterable[Mark], sure: Sequence[Mark]) -> tuple[str, ...]:
    """All of them, if each is a flag or a time whose name says nothing else, as `is_paid` and `cancelled_at` do."""
    words = " ".join([*FATES.values(), _PAID, _ORDER, _TIME, "is was has flag"])
    plain = [mark.value in (None, FALSE, EMPTY) and _has_only(mark.column, words) for mark in doubtful]
    return _entries([*sure, *doubtful]) if all(plain) else ()


def _are_they_paid(doubtful: Mapping[Mark, int], sure: Sequence[Mark]) -> Question:
    options = _entries([*sure, *doubtful])
    return Question(
        f"Rows count as paid in full, also those whose {_with_rows(doubtful)}.",
        f"List all that were not paid, from among {setting('orders.unpaid', ','.join(options))};"
        f" if these were all paid, add {setting('orders.unpaid', ','.join(_entries(sure)))}.",
        (Ask("orders.unpaid", options, _proposal(doubtful, sure), several=True),),
    )


def _are_they_refunded(doubtful: Mapping[Mark, int], sure: Sequence[Mark]) -> Question:
    options = _entries([*sure, *doubtful])
    rows = _entries(doubtful)
    proposal = _proposal(doubtful, sure)
    asks = (
        Ask("orders.refunded", options, proposal, several=True),
        *(() if proposal else (Ask("orders.refund_rows", rows, several=True),)),
    )
    return Question(
        f"Purchases count in full, also those whose {_with_rows(doubtful)}.",
        f"If they were refunded in full, add {setting('orders.refunded', ','.join(options))};"
        f" if each is the refund of another row, {setting('orders.refund_rows', ','.join(rows))};"
        f" if neither, {setting('orders.refunded', ','.join(_entries(sure)))}.",
        asks,
    )


def _counted_twice(marks: Sequence[Mark]) -> Question:
    entries = _entries(marks)
    return Question(
        f"Refunds are both events and the column {marks[0].column} of purchases, and no order id tells if they are"
        " the same.",
        f"If they are, add {setting('orders.refunded', '')}; if not, {setting('orders.refunded', ','.join(entries))}.",
        (Ask("orders.refunded", entries, several=True),),
    )


def _absent_marks(settings: Orders, marks: Sequence[Mark]) -> list[Question]:
    """An entry that no row has may be misspelt, or may only be rare."""
    given = {"unpaid": settings.unpaid, "refunded": settings.refunded}
    questions = []
    for key, entries in given.items():
        if lacking := [entry for entry in names(entries or ()) if not _named(entry, marks)]:
            text = f"orders.{key} names {listing(lacking)}, which no order has."
            questions.append(Question(text, "Check its spelling.", holds=False))
    return questions
