"""What the name of a count, a segment or a level in a table of totals says. Names match as whole words."""

import re

from abkit.names import words_of
from abkit.schema import vocabulary
from abkit.schema.money import is_money

SUMMING = re.compile(r"(grand |sub-?)?totals?:?|all|overall|sum", re.I)
_AMOUNTS = "earning profit cost value"
_CONVERSIONS = "conversion converted converter"
# What one user can do many times, and what a user does or is once.
_REPEATED = "order purchase transaction sale click impression view pageview session visit item play event"
_ONCE = (
    f"{_CONVERSIONS} buyer purchaser payer clicker subscriber signup registration enrolment enrollment clicked"
    " purchased bought ordered subscribed signed registered enrolled activated retained churned bounced"
)
_PERSONS = "user visitor customer people player"
# What can be clicked once, unlike a page or a session.
_CLICKABLE = "impression view send sent"
# Columns whose levels are things that one user can do, or ways to cut the same users.
_SAME_PEOPLE = "goal event action outcome step dimension breakdown"
_PERIODS = "week wk month period snapshot quarter"
_UNITS = ("visitor", "impression", "session", "visit", "view", "click")


def singular_words(name: str) -> list[str]:
    """Without the `of` that is left of a heading such as `# of Clicks`."""
    return [word.removesuffix("s") for word in words_of(name) if word != "of"]


def _has(name: str, known: str) -> bool:
    return not set(singular_words(name)).isdisjoint(known.split())


def _ends_with(name: str, known: str, suffixes: str = "") -> bool:
    words = [word for word in singular_words(name) if word not in suffixes.split()]
    return bool(words) and words[-1] in known.split()


def holds_money(name: str) -> bool:
    """A bare `value` may be anything."""
    is_amount = _has(name, _AMOUNTS) and vocabulary.OTHER_QUANTITIES.isdisjoint(words_of(name))
    return is_money(name) or (is_amount and name != "value")


def counts_clicks(name: str) -> bool:
    return _ends_with(name, "click")


def counts_conversions(name: str) -> bool:
    return len(singular_words(name)) == 1 and _has(name, _CONVERSIONS)


def repeats_for_a_user(name: str) -> bool:
    """`order_count` does, and `users_with_orders` does not."""
    return _has(name, f"{_REPEATED} time second minute hour") and not _has(name, f"{_PERSONS} {_ONCE}")


def cannot_exceed(count: str, base: str) -> bool:
    """Buyers cannot outnumber visitors, nor clicks impressions. Orders can outnumber visitors, and clicks sessions."""
    if counts_clicks(count):
        return _has(base, _CLICKABLE) and not _has(base, "page")
    return _ends_with(count, _ONCE, f"{_PERSONS} count total up")


def is_impressions(name: str) -> bool:
    return _has(name, "impression")


def is_bare_count(name: str) -> bool:
    """Its name does not say what it counts."""
    return set(singular_words(name)) <= {"count", "total", "num", "number"}


def is_audience(name: str) -> bool:
    """A campaign's reach counts people, but may be what it achieved, and not whom it was given."""
    return _has(name, "reach")


def shares_people(segment: str) -> bool:
    return _ends_with(segment, _SAME_PEOPLE, "name type")


def is_period(name: str) -> bool:
    return _ends_with(name, _PERIODS, "number no name")


def is_before_test(level: str) -> bool:
    """`Pre-test` is, and `pre-paid` is not."""
    words = {*words_of(level)} - {"the", "test", "experiment", "period", "launch", "treatment", "phase"}
    return len(words) == 1 and words <= {"pre", "before", "prior", "baseline", "pretest", "preperiod"}


def means_a_day(base: str) -> bool:
    """For the value of `input.totals`."""
    return singular_words(base) in (["day"], ["date"])


def unit_of(base: str, of_people: bool) -> str:
    usual = "user" if of_people else "impression"
    return next((unit for unit in _UNITS if _ends_with(base, unit)), usual)


def label_of(name: str) -> str:
    return name.removeprefix("of_")


def is_total(level: str) -> bool:
    """Whether a label is only a word such as Total."""
    return bool(SUMMING.fullmatch(level))


def may_be_total(level: str) -> bool:
    """`All devices` may be one, and so may `All-in`. `Allergy` is not."""
    return is_total(level) or words_of(level)[0] in ("all", "total", "totals", "subtotal", "overall")
