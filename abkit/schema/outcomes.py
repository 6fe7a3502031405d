"""Which columns of a table of users are outcomes, and which of those hold money."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from abkit.choices import Ask, Choice, Question
from abkit.config.settings import Currency, check_keys
from abkit.errors import listing, setting
from abkit.names import plain_name, words_of
from abkit.schema.candidates import is_id
from abkit.schema.money import is_money, money_basis


@dataclass(frozen=True)
class Outcomes:
    """By their names in `events`. `history` has the column with each outcome's value from before the test.

    `rate` names the clicks and the impressions, if the table has both and no CTR.
    """

    columns: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    history: tuple[tuple[str, str], ...] = ()
    rate: tuple[str, str] | None = None
    notes: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()
    questions: tuple[Question, ...] = ()


def _is_from_before(name: str) -> bool:
    words = words_of(name)
    return len(words) > 1 and (words[0] == "pre" or words[-1] in ("pre", "before"))


def _describes_user(name: str, is_flag: bool) -> bool:
    return words_of(name)[-1] in ("id", "index", "zip", "postcode", "year", "age") or (is_id(name) and not is_flag)


def resolve_outcomes(numbers: Sequence[str], flags: Collection[str], settings: Currency) -> Outcomes:
    """`flags` are those of the `numbers` that hold only 0 and 1, or true and false."""
    titles = {name: name.removesuffix("_column") for name in numbers}
    describing = [name for name in numbers if _describes_user(name, name in flags)]
    columns = [name for name in numbers if name not in describing and not _is_from_before(name)]
    history = [
        (name, earlier)
        for name in columns
        for earlier in (f"{titles[name]}_before", f"{titles[name]}_pre", f"pre_{titles[name]}")
        if earlier in numbers
    ]
    shown = next((name for name in ("impressions", "views") if name in numbers), None)
    rate = ("clicks", shown) if shown and "clicks" in numbers and "ctr" not in numbers else None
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
