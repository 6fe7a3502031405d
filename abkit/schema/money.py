"""Which columns hold money, by their names."""

from abkit.choices import Basis
from abkit.names import words_of
from abkit.schema import vocabulary
from abkit.schema.directions import outcome_kind


def is_money(name: str) -> bool:
    """`amount_spent` is money, `time_spent` is not, and nor is `suspended`."""
    words = set(words_of(name))
    return bool(words & vocabulary.MONEY) and not words & vocabulary.OTHER_QUANTITIES


def money_basis(name: str) -> Basis:
    """For a column that `is_money`: a word such as amount may also measure something else, as in `rain_amount`."""
    sure = outcome_kind(name) == "money" or set(words_of(name)) & vocabulary.ONLY_MONEY
    return "certain" if sure else "guessed"
