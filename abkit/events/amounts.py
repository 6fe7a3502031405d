"""What a vendor's amounts need from the rest of the log: one currency, and refunds on their order's terms."""

from collections.abc import Collection
from dataclasses import dataclass

from abkit.config.settings import Config
from abkit.engine.base import Engine


@dataclass(frozen=True)
class Amounts:
    """SQL over `tidy_events`, once `join` is added to it."""

    revenue: str
    currency: str
    join: str = ""
    notes: tuple[str, ...] = ()


def settle_amounts(engine: Engine, stored: Collection[str], typed: dict[str, str], config: Config) -> Amounts:
    amounts = Amounts(typed["revenue"], typed["currency"])
    if "dollars" in stored:
        amounts = _in_dollars(engine, amounts, config)
    if "gross" in stored and "order_id" in stored:
        amounts = _net_refunds(engine, amounts, typed["event"])
    if "weight" in stored:
        return Amounts(f"{amounts.revenue} * coalesce(weight, 1)", amounts.currency, amounts.join, amounts.notes)
    return amounts


def _in_dollars(engine: Engine, local: Amounts, config: Config) -> Amounts:
    """The vendor's own conversion serves where the log mixes currencies and the settings give no rates."""
    named = f"CASE WHEN {local.revenue} IS NULL THEN 'USD' ELSE {local.currency} END"
    [(currencies,)] = engine.rows(f"SELECT count(DISTINCT {named}) FROM tidy_events WHERE dollars IS NOT NULL")
    report = (config.currency.report or "").upper()
    everywhere = not config.currency.rates and (report == "USD" or (not report and currencies > 1))
    used = "dollars IS NOT NULL" + ("" if everywhere else f" AND {local.revenue} IS NULL")
    return Amounts(
        f"CASE WHEN {used} THEN dollars ELSE {local.revenue} END",
        f"CASE WHEN {used} THEN 'USD' ELSE {local.currency} END",
        notes=("Amounts are the export's own conversions into USD.",) if everywhere else (),
    )


def _net_refunds(engine: Engine, logged: Amounts, event: str) -> Amounts:
    """A refund of some share of an order's total returns that share of its revenue."""
    engine.table(
        "order_totals",
        f"""SELECT order_id AS totalled_order, max({logged.revenue}) AS order_net,
            coalesce(max(gross), max({logged.revenue})) AS order_gross
        FROM tidy_events WHERE {event} = 'purchase' GROUP BY order_id""",
    )
    net = "CASE WHEN gross >= order_gross THEN order_net ELSE order_net * gross / order_gross END"
    return Amounts(
        f"coalesce({net}, {logged.revenue})",
        logged.currency,
        f" LEFT JOIN order_totals ON CASE WHEN {event} = 'refund' AND gross > 0 THEN order_id END = totalled_order",
        logged.notes,
    )
