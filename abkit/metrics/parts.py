"""The ratios that explain revenue and exposure, and the amounts that have a yearly total."""

from collections.abc import Sequence

from abkit.metrics.builtin import counts, part_facts
from abkit.model.metric import Fact, Metric, Term
from abkit.model.summary import Parts
from abkit.results.analysis import Unit


def _part(name: str, label: str, unit: Unit, *facts: Fact) -> Metric:
    """The brackets keep its cells apart from those of any metric."""
    terms = [Term(fact.name, fact) for fact in facts]
    return Metric(f"({name})", label, "", terms[0], next(iter(terms[1:]), None), unit)


def parts_of(metrics: Sequence[Metric], has_refunds: bool) -> Parts:
    """`metrics` are those that an experiment can give."""
    facts = {m.name: [term.fact for term in m.terms] for m in metrics if not m.custom}
    amounts = [_part("clicks_per_user", "clicks", "number", counts()["click"])] if "ctr" in facts else []
    amounts += [_part("orders_per_user", "orders", "number", part_facts()["orders"])] if "conversion" in facts else []
    creators = tuple(
        _part(band.fact.name, band.label, "rate", band.fact, metric.terms[1].fact)
        for metric in metrics
        for band in metric.bands
    )
    if "average_order_value" not in facts:
        return Parts(amounts=tuple(reversed(amounts)), creators=creators)
    gross, orders = facts["average_order_value"]
    [net] = facts["revenue_per_user"]
    amounts.append(_part("revenue_per_user", "revenue", "money", net))
    factors = [_part("priced_orders_per_user", "Orders per user", "number", orders)]
    if "ctr" in facts:
        clicked, shown = facts["ctr"]
        factors = [
            _part("impressions_per_user", "Impressions per user", "number", shown),
            _part("ctr", "CTR", "rate", clicked, shown),
            _part("orders_per_click", "All orders per click", "number", orders, clicked),
        ]
    factors.append(_part("order_value", "Order value", "money", gross, orders))
    factors += [_part("kept_share", "Share not refunded", "rate", net, gross)] if has_refunds else []
    sources = [
        _part(f"{name}_revenue", f"{name.capitalize()} revenue", "money", fact)
        for attributed in facts.get("attributed_revenue_per_user", ())
        for name, fact in (("attributed", attributed), ("organic", part_facts()["organic_revenue"]), ("total", gross))
    ]
    return Parts(tuple(factors), tuple(sources), tuple(reversed(amounts)), creators)
