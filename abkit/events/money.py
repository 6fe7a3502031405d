"""Settle which columns hold amounts, and how they become one currency."""

from dataclasses import dataclass

from abkit.clock import DAY, NEVER
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.model.summary import MixedCurrencies
from abkit.quoting import case, literal

MAX_CURRENCY_DAYS = 1_000_000


@dataclass(frozen=True)
class Amounts:
    """When, on one day, the log has amounts in one currency. None stands for amounts that name no currency."""

    currency: str | None
    first_us: int
    last_us: int


@dataclass(frozen=True)
class Money:
    """`rate` is SQL for a row's exchange rate, which is null for a currency that is not among `rated`."""

    currency: str | None
    rate: str | None = None
    rated: frozenset[str] = frozenset()
    amounts: tuple[Amounts, ...] = ()

    def converted(self, amount: str) -> str:
        return f"{amount} * {self.rate}" if self.rate else amount

    def mixed(self, first_us: int, end_us: int) -> MixedCurrencies | None:
        """What keeps the amounts of a stretch of time from being added up, if anything does."""
        currencies = {part.currency for part in self.amounts if part.last_us >= first_us and part.first_us < end_us}
        named = sorted(code for code in currencies if code)
        unrated = [code for code in named if code not in self.rated]
        unnamed = None in currencies and named and len({part.currency for part in self.amounts}) > 2
        return MixedCurrencies(self.currency, named, unrated) if unrated or unnamed else None


def amount_columns(log: Log) -> tuple[str, ...]:
    """The columns of a per-user table that hold money."""
    return log.outcomes.amounts


def settle_money(engine: Engine, log: Log, config: Config) -> Money:
    amounts = _amounts(engine, log)
    named = list(dict.fromkeys(part.currency for part in amounts if part.currency))
    target = config.currency.report.upper() if config.currency.report else None
    rates = {code.upper(): rate for code, rate in config.currency.rates.items()}
    target = target or next((code for code, rate in rates.items() if rate == 1), None)
    if len(named) <= 1 and not rates and (not target or set(named) <= {target}):
        return Money(target or next(iter(named), None))
    # With no settings the earliest currency is the report's, so that a later one leaves earlier results alone.
    target = target or (None if rates else named[0])
    rates = ({target: 1.0} if target else {}) | rates
    unnamed = literal(rates.get(named[0])) if len(named) == 1 else "1"
    known = case("currency", {code: literal(rate) for code, rate in rates.items()}, "NULL")
    return Money(target, f"CASE WHEN currency IS NULL THEN {unnamed} ELSE {known} END", frozenset(rates), amounts)


def _amounts(engine: Engine, log: Log) -> tuple[Amounts, ...]:
    """Earliest first; of those that begin together, the commonest."""
    if log.per_user and "currency" in log.stored:
        rows = "currency IS NOT NULL"
    elif "revenue" in log.stored:
        rows = "problem IS NULL AND revenue <> 0"
    else:
        return ()
    spans = engine.rows(f"""
        SELECT currency, coalesce(min(time_us), 0), coalesce(max(time_us), {NEVER}), count(*) FROM log_rows WHERE {rows}
        GROUP BY currency, time_us // {DAY} ORDER BY 2, 4 DESC, 1 LIMIT {MAX_CURRENCY_DAYS}
    """)
    return tuple(Amounts(*row[:3]) for row in spans)
