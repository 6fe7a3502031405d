"""The metrics that abkit.toml defines."""

from dataclasses import replace

from abkit.clock import DAY
from abkit.config.settings import Aggregate, Config, CustomMetric
from abkit.engine.base import Engine
from abkit.engine.expressions import columns_of, conditions_of, without_ids
from abkit.errors import InputError
from abkit.events.money import amount_columns
from abkit.events.prepare import Log
from abkit.metrics.builtin import linked_events
from abkit.metrics.funnels import reached, without_open_windows
from abkit.metrics.row_sql import WITH_VIEWING
from abkit.metrics.terms import Part, Terms
from abkit.metrics.viewings import SECONDS
from abkit.model.metric import Metric, Quantile
from abkit.results.analysis import Unit
from abkit.schema.shares import is_share


def custom_metrics(engine: Engine, log: Log, config: Config, name: str, fact: str) -> list[Metric]:
    """The metric and, if it is a funnel, the rate of each step."""
    custom = config.metrics[name]
    if log.per_user and (custom.per != "user" or custom.steps):
        raise InputError(f"abkit.toml: metrics.{name} needs events, and this is a table of users. Remove it.")
    if custom.per == "impression" and not linked_events(log.filled):
        raise InputError(
            f"abkit.toml: metrics.{name} is per impression, but no id links anything to an impression. Name that id in"
            " columns.item_id or columns.impression_id, or remove `per`."
        )
    window = round(custom.window_days * DAY) if custom.window_days else None
    terms = Terms(engine, log, config, name, custom.per, None if custom.steps else window)
    good = custom.good or "neither"
    metric = Metric(name, custom.label or name, good=good, custom=True, credited=custom.per == "impression")
    if custom.steps:
        metrics = _funnel(metric, terms, fact, custom, window)
    else:
        metrics = [_aggregate(metric, terms, fact, custom)]
    needs = {
        "currency": terms.columns & {"revenue", *amount_columns(log)},
        "entry": window,
        "follow_up": window and custom.steps,
        "time": custom.per == "session",
        "watch": custom.per == "viewing",
        "seconds": SECONDS in terms.columns,
    }
    needed = tuple(need for need, holds in needs.items() if holds)
    read = tuple(sorted(terms.viewing_columns))
    return [replace(metric, needs=needed, experiments=custom.experiments, viewing_columns=read) for metric in metrics]


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _aggregate(metric: Metric, terms: Terms, fact: str, custom: CustomMetric) -> Metric:
    numerator = terms.term(custom.numerator or custom, fact)
    base = f"{fact}_base"
    denominator = terms.term(custom.denominator, base) if custom.denominator else terms.base(custom, base)
    text = f"{numerator.label}, divided by {denominator.label if denominator else 'users'}."
    quantile = None
    if custom.quantile:
        where = terms.where(custom)
        quantile = Quantile(custom.quantile, terms.value(custom), where, without_ids(where), numerator.fact.over)
        text = f"The {custom.quantile:g} quantile of {without_ids(custom.value or '1')} over {numerator.label}."
    if custom.per == "impression":
        text += " Clicks, watches and purchases count on the impression that they are credited to."
    if terms.window_us:
        text += f" Only the first {custom.window_days:g} days after entry count, for users followed that long."
    parts = [part for part in (custom.numerator or custom, custom.denominator) if part]
    negative = " OR ".join(f"{terms.value(part)} < 0" for part in parts if part.value and part.type != "distinct")
    return replace(
        metric,
        text=_sentence(text),
        numerator=numerator,
        denominator=denominator,
        unit=_unit(metric.name, terms, custom),
        follow_us=terms.window_us,
        doubt=" ".join(dict.fromkeys(filter(None, map(terms.doubt, parts)))),
        quantile=quantile,
        signed=bool(negative) and bool(terms.engine.rows(f"SELECT 1 FROM {WITH_VIEWING} WHERE {negative} LIMIT 1")),
    )


def _unit(name: str, terms: Terms, custom: CustomMetric) -> Unit:
    """A ratio of counts is a share if it counts a part of its denominator, or is named so."""
    top: Part = custom.numerator or custom
    bottom = custom.denominator or Aggregate("any")
    if top.type == "sum" and bottom.type != "sum" and (top.value or "").strip().lower() == "revenue":
        return "money"
    if top.type == "any" or (top.type == "count" and custom.per in ("impression", "viewing")):
        return "rate" if bottom.type in ("any", "count") else "number"
    if not custom.denominator:
        return "number"
    narrower, wider = ({*conditions_of(part.where)} if part.where else set() for part in (top, bottom))
    alike = top.type == bottom.type and columns_of(terms.value(top)) == columns_of(terms.value(bottom))
    is_ctr = top.type == "count" and (top.where or "").replace("click", "impression") == bottom.where
    named = is_share(name) or is_share(custom.label or "")
    return "rate" if alike and (narrower > wider or is_ctr or named) else "number"


def _closed_windows(custom: CustomMetric) -> str:
    days = f"{custom.window_days:g} days"
    left_out = "Sessions and first steps" if custom.per == "session" else "Users whose first step came only"
    return (
        f" Only users followed for {days} after entry count. {left_out} in the last {days} of the experiment's log are"
        " left out, since their window is open."
    )


def _funnel(metric: Metric, terms: Terms, fact: str, custom: CustomMetric, window_us: int | None) -> list[Metric]:
    steps = [without_ids(step) for step in custom.steps or ()]
    everyone, counts = reached(terms, custom.steps or (), fact, window_us)
    bases = [everyone, *counts]
    is_closed = without_open_windows(counts[0]) if window_us and custom.per == "user" else None
    metric = replace(metric, follow_us=window_us, logged=is_closed)
    closed = _closed_windows(custom) if window_us else ""
    order = "" if custom.per == "impression" else " in this order"
    order += f", within {custom.window_days:g} days of the first" if window_us else ""
    text = f"The share of {custom.per}s that go through these steps{order}: {'; '.join(steps)}.{closed}"
    metrics = [replace(metric, text=text, numerator=counts[-1], denominator=bases[0])]
    for n, step in enumerate(steps):
        among = f"those that reach step {n}" if n else f"all {custom.per}s"
        rate = replace(metric, name=f"{metric.name}_step_{n + 1}", label=f"{metric.label}, step {n + 1}")
        text = f"The share of {among} that go on to {step}.{closed}"
        metrics.append(
            replace(rate, text=text, numerator=counts[n], denominator=bases[n], step_of=metric.name, step=step)
        )
    return metrics
