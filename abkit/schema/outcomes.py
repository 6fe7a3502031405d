"""Which columns of a table of users are outcomes, and which of those hold money."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from abkit.choices import Ask, Choice, Question
from abkit.config.settings import Currency, Input, check_keys
from abkit.errors import listing, setting
from abkit.names import plain_name, words_of
from abkit.schema.candidates import is_id
from abkit.schema.directions import outcome_kind
from abkit.schema.money import is_money, money_basis
from abkit.schema.phrases import mentions


@dataclass(frozen=True)
class Outcomes:
    """By their names in `events`. `history` has the column with each outcome's value from before the test.

    `rate` names the clicks and the impressions, if the table has both and no CTR. Where a user has several rows, the
    columns in `once` repeat one value on each, and those in `averaged` are rates.
    """

    columns: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    history: tuple[tuple[str, str], ...] = ()
    rate: tuple[str, str] | None = None
    notes: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()
    questions: tuple[Question, ...] = ()
    once: tuple[str, ...] = ()
    averaged: tuple[str, ...] = ()


def _is_from_before(name: str) -> bool:
    words = words_of(name)
    return len(words) > 1 and (words[0] == "pre" or words[-1] in ("pre", "before"))


def _describes_user(name: str, is_flag: bool) -> bool:
    return words_of(name)[-1] in ("id", "index", "zip", "postcode", "year", "age") or (is_id(name) and not is_flag)


def _parts_of_ctr(numbers: Collection[str]) -> tuple[str, str] | None:
    shown = next((name for name in ("impressions", "views") if name in numbers), None)
    return ("clicks", shown) if shown and "clicks" in numbers else None


def _is_rate(name: str) -> bool:
    """Clicks per day add up over the days."""
    rates = "rate ratio pct percent percentage share fraction avg average mean median ctr cvr cr aov arpu cpc cpm cpa"
    return mentions(name, f"{rates} clickthrough roas rating") or (
        mentions(name, "per") and not mentions(name, "per_day")
    )


def resolve_outcomes(numbers: Sequence[str], flags: Collection[str], settings: Currency) -> Outcomes:
    """`flags` are those of the `numbers` that hold only 0 and 1, or true and false."""
    titles = {name: name.removesuffix("_column") for name in numbers}
    describing = [name for name in numbers if _describes_user(titles[name], name in flags)]
    columns = [name for name in numbers if name not in describing and not _is_from_before(name)]
    history = [
        (name, earlier)
        for name in columns
        for earlier in (f"{titles[name]}_before", f"{titles[name]}_pre", f"pre_{titles[name]}")
        if earlier in numbers
    ]
    rate = None if "ctr" in numbers else _parts_of_ctr(numbers)
    notes = [f"These columns are named like an id or a trait, and are no metrics: {listing(describing)}."]

    if settings.columns is None:
        amounts = [name for name in numbers if is_money(titles[name])]
        choices = [Choice("money column", titles[n], money_basis(titles[n]), "currency.columns") for n in amounts]
    else:
        named = [*map(plain_name, settings.columns)]
        check_keys("currency.columns", named, titles.values())
        amounts = [name for name in numbers if titles[name] in named]
        choices = [Choice("money column", title, "set", "currency.columns") for title in named]
    guessed = [choice.value for choice in choices if choice.basis == "guessed"]
    questions = [_is_it_money(guessed, [titles[name] for name in amounts])] if guessed and settings.rates else []
    return Outcomes(
        tuple(columns),
        tuple(amounts),
        tuple(history),
        rate,
        tuple(notes if describing else ()),
        tuple(choices),
        tuple(questions),
    )


def _is_it_money(guessed: Sequence[str], amounts: Sequence[str]) -> Question:
    return Question(
        f"{listing(guessed)} may not be money, and is converted between currencies.",
        f"Name the columns that hold money, as in {setting('currency.columns', ','.join(amounts))}.",
        (Ask("currency.columns", tuple(amounts), several=True),),
    )


def with_several_rows(outcomes: Outcomes, numbers: Sequence[str], steady: Collection[str], settings: Input) -> Outcomes:
    """How a user's rows come together. `steady` are the columns that differ between users, and never within one."""
    parts = _parts_of_ctr(outcomes.columns)
    worked_out = [name for name in outcomes.columns if parts and _is_rate(name) and outcome_kind(name) == "click rate"]
    columns = [name for name in outcomes.columns if name not in worked_out]
    titles = {name: name.removesuffix("_column") for name in numbers}
    named = [*map(plain_name, settings.count_once or ())]
    check_keys("input.count_once", named, titles.values())
    once = [name for name in numbers if titles[name] in named or (name in steady and _is_from_before(name))]
    once += [name for name in columns if name in steady and _is_rate(name) and name not in once]
    averaged = [name for name in columns if _is_rate(name) and name not in once]
    doubtful = [titles[name] for name in columns if name in steady and name not in once]

    notes = [f"{name} is not added up: CTR is worked out from the clicks and impressions." for name in worked_out]
    choices = [Choice("counted once for a user", title, "set", "input.count_once") for title in named]
    questions = [_does_it_add_up(doubtful)] if doubtful and settings.count_once is None else []
    return replace(
        outcomes,
        columns=tuple(columns),
        rate=parts,
        once=tuple(once),
        averaged=tuple(averaged),
        notes=(*outcomes.notes, *notes),
        choices=(*outcomes.choices, *choices),
        questions=(*outcomes.questions, *questions),
    )


def _does_it_add_up(columns: Sequence[str]) -> Question:
    return Question(
        f"All of a user's rows have the same value in {listing(columns)}, and those values are being added up.",
        f"If that is the user's total or trait, add {setting('input.count_once', ','.join(columns))};"
        f" if each row has an amount of its own, {setting('input.count_once', '')}.",
        (Ask("input.count_once", tuple(columns), several=True),),
    )
