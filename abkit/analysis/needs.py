"""Why a metric is left out."""

from abkit.errors import listing, setting
from abkit.model.summary import FUNNEL, Summary

REASONS = {event: f"The log has no {event} events after entry." for event in FUNNEL} | {
    "watch_pct": "Watch events give no share watched.",
    "seconds": "Watch events give no time watched, nor a share of a known duration.",
    "duration": "Items have no duration. Name its column in columns.duration.",
    "creator": "No column names a creator. Name it in columns.creator.",
    "debut": "The items have no dates, and the log has few impressions before entry, so new creators are not known.",
    "price": "Neither the items nor the impressions have a price.",
    "elsewhere": "Its `experiments` do not name this one.",
    "revenue": "Purchases have no revenue.",
    "purchase_link": "No item or impression id links purchases to impressions.",
    "purchase_item": "Purchases name no item.",
    "time": "The log does not follow users over time.",
    "entry": "Assignments have no times. Name their column in columns.timestamp, or set experiment.start.",
    "follow_up": "No user has been followed for long enough yet.",
    "value": "No user has a value.",
    "match": "No event after entry matches its filter.",
    "browsing": "The log has only purchases, which do not show users' sessions.",
}


def currency_advice(summary: Summary) -> str:
    mixed = summary.diagnostics.currencies
    if not mixed or not mixed.unrated:
        return "Some amounts name no currency, in a log with several. Fill in their currency."
    flags = [setting("currency.report", mixed.report or "CODE")]
    flags += [setting(f"currency.rates.{code}", "RATE") for code in mixed.unrated[:5]]
    return f"Revenue is in {listing(mixed.named)}, with no rate for {listing(mixed.unrated)}. Add {' '.join(flags)}."


def left_out(summary: Summary) -> dict[str, str]:
    return {
        metric.name: currency_advice(summary) if need == "currency" else f"{REASONS[need]} {metric.doubt}".strip()
        for metric, need in summary.unmet.items()
    }
