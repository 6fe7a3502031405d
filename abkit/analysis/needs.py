"""Why a metric is left out, and what only a setting can answer."""

from abkit.analysis.verdict import Question
from abkit.errors import listing, setting
from abkit.model.summary import FUNNEL, Summary

REASONS = {event: f"The log has no {event} events after entry." for event in FUNNEL} | {
    "watch_pct": "Watch events give no share watched.",
    "revenue": "Purchases have no revenue.",
    "purchase_link": "No item or impression id links purchases to impressions.",
    "purchase_item": "Purchases name no item.",
    "time": "The log does not follow users over time.",
    "entry": "Assignments have no times. Name their column in columns.timestamp, or set experiment.start.",
    "follow_up": "No user has been followed for long enough yet.",
    "value": "No user has a value.",
    "match": "No event after entry matches its filter.",
}
# Entry times are in doubt if more than this share of the users entered a week before the log's first event.
EARLY_SHARE = 0.2


def currency_advice(summary: Summary) -> str:
    mixed = summary.diagnostics.currencies
    if not mixed or not mixed.unrated:
        return "Some amounts name no currency, in a log with several. Fill in their currency."
    flags = [setting("currency.report", mixed.report or "CODE")]
    flags += [setting(f"currency.rates.{code}", "RATE") for code in mixed.unrated[:5]]
    return f"Revenue is in {listing(mixed.named)}, with no rate for {listing(mixed.unrated)}. Add {' '.join(flags)}."


def left_out(summary: Summary) -> dict[str, str]:
    return {
        m.name: currency_advice(summary) if need == "currency" else REASONS[need] for m, need in summary.unmet.items()
    }


def waiting_metrics(summary: Summary) -> dict[str, Question]:
    """The metrics that are left out only until a setting is given."""
    return {
        metric.name: Question(
            f"{metric.label} is not measured, and the verdict depends on it.", currency_advice(summary)
        )
        for metric, need in summary.unmet.items()
        if need == "currency"
    }


def open_questions(summary: Summary) -> list[Question]:
    """What leaves every number in doubt."""
    found, start, questions = summary.diagnostics, setting("experiment.start", "DATE"), []
    if found.likely_unit:
        column, values = found.likely_unit
        questions.append(
            Question(
                f"Each of the {values:,} values of {column} lies in one variant, so they may be what was randomised,"
                " and then these intervals are too narrow.",
                f"If so, add {setting('columns.unit', column)};"
                f" if users were randomised, add {setting('columns.unit', '')}.",
            )
        )
    if found.unused_times:
        questions.append(
            Question(
                f"It is not known when users entered: {listing(found.unused_times)} may be that time, or another.",
                f"If it is, add {setting('columns.timestamp', found.unused_times[0])};"
                f" if not, add the day on which all entered, as {start}.",
            )
        )
    elif found.early_entries > EARLY_SHARE and not summary.design.plan.start:
        questions.append(
            Question(
                f"{found.early_entries:.0%} of users entered over 7 days before the log's first event, so files are"
                " missing, or the assignments' time is not that of entry.",
                f"Add the missing files, or the experiment's first day, as {start}.",
            )
        )
    return questions
