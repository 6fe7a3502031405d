"""What every metric's past says of a user at entry, as SQL over `user_facts`."""

from collections.abc import Sequence
from dataclasses import dataclass

from abkit.metrics.variables import term_of
from abkit.model.metric import Metric, Term
from abkit.quoting import identifier

# Each costs a product with every other, and with every metric. The built-in metrics come first, and have 14.
MAX_PREDICTORS = 24


@dataclass(frozen=True)
class Pasts:
    """The `amounts` that users had before entry, and the numerator and denominator of each of their `ratios`."""

    amounts: tuple[str, ...] = ()
    ratios: tuple[tuple[str, str], ...] = ()

    def __len__(self) -> int:
        return len(self.amounts) + len(self.ratios)


def pasts_of(metrics: Sequence[Metric], per_user: bool) -> Pasts:
    pasts = Pasts()
    for metric in metrics:
        more = _with(pasts, metric, per_user)
        if len(more) <= MAX_PREDICTORS:
            pasts = more
    return pasts


def _with(pasts: Pasts, metric: Metric, per_user: bool) -> Pasts:
    """A table of users has the past in columns of its own."""
    terms = [metric.history] if metric.history else [] if per_user else metric.terms
    sides = [_amount(term, "" if per_user else "pre_") for term in terms]
    ratios = [(sides[0], sides[1])] if len(sides) == 2 else []
    return Pasts(tuple(dict.fromkeys([*pasts.amounts, *sides[-1:]])), tuple(dict.fromkeys([*pasts.ratios, *ratios])))


def _amount(term: Term, prefix: str) -> str:
    """A count says more than whether it is above zero."""
    return term_of(Term(term.label, term.fact, cap=term.cap), identifier(prefix + term.fact.name))
