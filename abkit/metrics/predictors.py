"""What every metric's past says of a user at entry, as SQL over `user_facts`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from abkit.metrics.variables import Reader, past_columns, past_terms, term_of
from abkit.model.metric import Metric

# Each costs a product with every other, and with every metric. The built-in metrics come first, and have 14.
MAX_PREDICTORS = 24


@dataclass(frozen=True)
class Pasts:
    """The `amounts` that users had before entry, and the numerator and denominator of each of their `ratios`."""

    amounts: tuple[str, ...] = ()
    ratios: tuple[tuple[str, str], ...] = ()

    def __len__(self) -> int:
        return len(self.amounts) + len(self.ratios)


def pasts_of(metrics: Sequence[Metric], per_user: bool, read: Reader) -> Pasts:
    """The built-in metrics that only some logs have add little to the others, unless they are guardrails."""
    pasts = Pasts()
    for metric in (metric for metric in metrics if metric.role or not metric.only_with):
        # A count says more than whether it is above zero.
        counts = [replace(term, any=False) for term in past_terms(metric, per_user)]
        columns = past_columns(metric, per_user)
        more = _with(pasts, [term_of(term, read(column)) for term, column in zip(counts, columns, strict=True)])
        if len(more) <= MAX_PREDICTORS:
            pasts = more
    return pasts


def _with(pasts: Pasts, sides: Sequence[str]) -> Pasts:
    """A ratio's denominator is an amount too."""
    ratios = [(sides[0], sides[1])] if len(sides) == 2 else []
    return Pasts(tuple(dict.fromkeys([*pasts.amounts, *sides[-1:]])), tuple(dict.fromkeys([*pasts.ratios, *ratios])))
