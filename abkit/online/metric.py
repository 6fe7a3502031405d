"""What a metric is: a ratio of two sums over users. Built-in and custom metrics are the same kind of thing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from abkit.quoting import identifier, literal
from abkit.results.analysis import Good, Unit


@dataclass(frozen=True)
class Fact:
    """A column of `user_facts`. `daily` aggregates a user's rows of `source` for one day, and the days are summed.

    A fact with a `total` is instead that aggregate of `user_days`. One with neither is written out in `user_totals`.
    `shown` stands for `daily` in output, where that may name a user.
    """

    name: str
    daily: str | None = None
    source: str = "user_events"
    total: str | None = None
    whole: bool = True
    shown: str | None = None


@dataclass(frozen=True)
class Term:
    """One side of a ratio: a fact, or with `any` whether it is above zero."""

    label: str
    fact: Fact
    any: bool = False
    cap: float | None = None

    def of(self, amount: str) -> str:
        if self.any:
            return f"CASE WHEN {amount} > 0 THEN 1 ELSE 0 END"
        return f"coalesce({amount}, 0)" if self.cap is None else f"least(coalesce({amount}, 0), {literal(self.cap)})"

    def sql(self, prefix: str = "") -> str:
        return self.of(identifier(prefix + self.fact.name))


@dataclass(frozen=True)
class Quantile:
    """`shown` is `where` without any user's id."""

    share: float
    value: str
    where: str
    shown: str


@dataclass(frozen=True)
class Metric:
    """With no denominator, it is the users. Only users for whom `eligible` holds count. `scale` winsorises.

    Only a `signed` metric can be negative.
    """

    name: str
    label: str
    text: str
    numerator: Term
    denominator: Term | None = None
    unit: Unit = "rate"
    good: Good = "up"
    needs: tuple[str, ...] = ()
    eligible: str | None = None
    history: Term | None = None
    quantile: Quantile | None = None
    scale: str | None = None
    custom: bool = False
    signed: bool = False

    @property
    def terms(self) -> list[Term]:
        return [self.numerator, *filter(None, [self.denominator])]

    @property
    def binary(self) -> bool:
        return all(term.any for term in self.terms) and not self.scale

    @property
    def by_day(self) -> bool:
        """Whether a day's own rows give the metric a meaning."""
        return not self.eligible and not self.scale and all(term.fact.daily for term in self.terms)

    def _sizes(self) -> list[str]:
        return [f"abs(CAST({sql} AS DOUBLE))" for sql in self.variables()[: len(self.terms)]]

    def cap_queries(self, share: float | None) -> list[str]:
        """Aggregates over `user_facts` for each term's winsorising cap: a quantile of the non-zero users."""
        if not share or self.quantile or self.binary:
            return []
        return [f"quantile_cont(nullif({size}, 0), {share})" for size in self._sizes()]

    def capped(self, caps: Sequence[str]) -> "Metric":
        """A capped user's two sides shrink alike."""
        factors = [f"{cap} / greatest({size}, {cap})" for size, cap in zip(self._sizes(), caps, strict=True)]
        return replace(self, scale=f"least({', '.join(factors)}, 1)")

    def covariates(self, per_user: bool) -> list[str]:
        """SQL over `user_facts` for what is known of a user from before entry."""
        if per_user:
            known = f"CASE WHEN {identifier(self.history.fact.name)} IS NULL THEN 0 ELSE 1 END" if self.history else ""
            return [self.history.sql(), known] if self.history else []
        past = [term.sql("pre_") for term in ([self.history] if self.history else self.terms)]
        return [*past, "CASE WHEN has_history THEN 1 ELSE 0 END"]

    def variables(self, covariates: Sequence[str] = ()) -> list[str]:
        """SQL over `user_facts` for the numerator, the denominator and the covariates."""
        found = [f"{term.sql()} * {self.scale}" if self.scale else term.sql() for term in self.terms]
        found += covariates if self.denominator else ["1", *covariates]
        return [f"CASE WHEN {self.eligible} THEN {sql} END" if self.eligible else sql for sql in found]
