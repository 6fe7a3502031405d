"""Settle which columns hold amounts, and how they become one currency."""

import re
from dataclasses import dataclass

from abkit.config import Config
from abkit.engine.base import Engine
from abkit.errors import listing
from abkit.logs.prepare import Log
from abkit.logs.vocabulary import MONEY
from abkit.quoting import case, literal

MAX_CURRENCIES = 500


@dataclass(frozen=True)
class Money:
    """`rate` is SQL for a row's exchange rate, and `problem` says why amounts cannot be added up, if they cannot."""

    currency: str | None
    rate: str | None = None
    problem: str | None = None

    def converted(self, amount: str) -> str:
        if self.problem:
            return "CAST(NULL AS DOUBLE)"
        return f"{amount} * {self.rate}" if self.rate else amount


def amount_columns(log: Log) -> list[str]:
    """The columns of a per-user table that hold money."""
    numeric = [name for name, kind in log.extras.items() if kind in ("integer", "number")]
    return [name for name in numeric if re.search(MONEY, name)] if log.per_user else []


def settle_money(engine: Engine, log: Log, config: Config) -> Money:
    found = _currencies(engine, log)
    named = sorted(code for code in found if code)
    target = config.currency.report.upper() if config.currency.report else None
    rates = {code.upper(): rate for code, rate in config.currency.rates.items()}
    target = target or next((code for code, rate in rates.items() if rate == 1), None)
    if len(named) <= 1 and not rates and (not target or set(named) <= {target}):
        return Money(target or next(iter(named), None))
    rates = ({target: 1.0} if target else {}) | rates
    if unknown := [code for code in named if code not in rates]:
        problem = f"Revenue is in {listing(named)}, with no rate for {listing(unknown)}. Set [currency] in abkit.toml."
        return Money(None, problem=problem)
    if None in found and len(named) > 1:
        return Money(None, problem="Some amounts name no currency, in a log with several.")
    unnamed = literal(rates[named[0]]) if named else "1"
    return Money(target, case("currency", {code: literal(rate) for code, rate in rates.items()}, unnamed))


def _currencies(engine: Engine, log: Log) -> set[str | None]:
    """None stands for amounts that name no currency."""
    if log.per_user and "currency" in log.stored:
        rows = "currency IS NOT NULL"
    elif "revenue" in log.stored:
        rows = "problem IS NULL AND revenue <> 0"
    else:
        return set()
    found = engine.rows(f"SELECT DISTINCT currency FROM log_rows WHERE {rows} LIMIT {MAX_CURRENCIES}")
    return {code for (code,) in found}
