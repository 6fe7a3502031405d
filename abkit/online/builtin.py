"""The built-in metrics. docs/metrics.md explains them."""

from collections import Counter

from abkit.clock import DAY
from abkit.config.settings import Definitions
from abkit.engine.sums import decimal
from abkit.online.metric import Fact, Metric, Term
from abkit.quoting import literal

RESPONSES = ("click", "watch", "purchase")
FUNNEL = ("impression", *RESPONSES)


def _count(name: str, condition: str, source: str = "actions") -> Fact:
    return Fact(name, f"count(CASE WHEN {condition} THEN 1 END)", source)


def _sum(name: str, condition: str, value: str, source: str = "actions") -> Fact:
    return Fact(name, f"sum(CASE WHEN {condition} THEN {decimal(value)} END)", source, whole=False)


def _credited(name: str, condition: str) -> Fact:
    return _count(name, f"shown_at IS NOT NULL AND {condition}", "outcomes")


# Kept for every log: they tell which metrics it can give, and feed the health checks.
COUNTS = {
    "event": Fact("all_events", "count(*)", "user_days"),
    "impression": Fact("impressions", "count(*)", "shown"),
    "click": _count("clicks", "event = 'click'"),
    "watch": _count("watches", "event = 'watch'"),
    "purchase": _count("purchases", "event = 'purchase'"),
    "watch_pct": _count("measured_watches", "event = 'watch' AND watch_pct IS NOT NULL"),
    "revenue": _count("priced_purchases", "event = 'purchase' AND revenue IS NOT NULL"),
    "unpriced": _count("unpriced", "event IN ('purchase', 'refund') AND revenue IS NULL AND slot = 1"),
}
IMPRESSIONS = Term("impressions", COUNTS["impression"])
ACTIVE_DAYS = Term("active days", Fact("active_days", total="count(DISTINCT event_day)"))


def linked_events(filled: dict[str, Counter[str]]) -> set[str]:
    """The responses that share an item or impression id with impressions, and so can be credited to them."""
    shown = filled.get("impression", Counter())
    return {
        event
        for event in RESPONSES
        if any(shown[name] and filled.get(event, Counter())[name] for name in ("item_id", "impression_id"))
    }


def everything_logged() -> dict[str, Counter[str]]:
    """A log in which every event names its item, for showing the metrics without one."""
    return {event: Counter(item_id=1) for event in FUNNEL}


def builtin_metrics(rules: Definitions, filled: dict[str, Counter[str]]) -> list[Metric]:
    linked = linked_events(filled)
    thresholds = {"long_ctr": rules.long_watch_pct} | {f"long_ctr_{pct}": pct for pct in rules.other_long_watch_pcts}
    return [
        _ctr(linked),
        *(_long_ctr(name, pct, linked) for name, pct in thresholds.items()),
        _take_rate(rules, linked),
        *_sales(),
        *(_retention(day) for day in sorted(set(rules.retention_days))),
        _watch_pct(),
        Metric(
            "active_days",
            "Active days",
            "Calendar days with any event since entry, per user.",
            ACTIVE_DAYS,
            unit="number",
            needs=("time",),
        ),
    ]


def _ctr(linked: set[str]) -> Metric:
    text = "Impressions with at least one credited click, divided by impressions."
    clicked = Term("clicked impressions", _credited("clicked", "clicked"))
    if "click" not in linked:
        text = "Clicks divided by impressions. These are plain counts: no id links a click to its impression."
        clicked = Term("clicks", COUNTS["click"])
    return Metric("ctr", "CTR", text, clicked, IMPRESSIONS, needs=("impression", "click"))


def _long_ctr(name: str, pct: float, linked: set[str]) -> Metric:
    text = f"Impressions with a credited click and a credited watch of at least {pct:g}%, divided by impressions."
    fact = _credited(f"{name}_clicks", f"clicked AND watch_pct >= {literal(pct)}")
    if not {"click", "watch"} <= linked:
        text = f"Watches of at least {pct:g}% divided by impressions. These are plain counts: no id links them."
        fact = _count(f"{name}_clicks", f"event = 'watch' AND watch_pct >= {literal(pct)}")
    label = "Long CTR" if name == "long_ctr" else f"Long CTR at {pct:g}%"
    needs = ("impression", "click", "watch", "watch_pct")
    return Metric(name, label, text, Term("long clicks", fact), IMPRESSIONS, needs=needs)


def _take_rate(rules: Definitions, linked: set[str]) -> Metric:
    event = "purchase" if rules.take_rate == "purchase" else "watch"
    what = "purchase" if event == "purchase" else "watch above 0%"
    fact, credited = _credited("taken", "purchased" if event == "purchase" else "watched"), "credited "
    if event not in linked:
        fact, credited = (
            _count("taken", f"event = '{event}' AND coalesce(event = 'purchase' OR watch_pct > 0, true)"),
            "",
        )
    if rules.take_rate == "user":
        text = f"Users with a {credited}{what}, divided by users with an impression."
        terms = Term("users who took", fact, any=True), Term("users with an impression", IMPRESSIONS.fact, any=True)
    else:
        text = f"Impressions with a {credited}{what}, divided by impressions."
        terms = Term("impressions taken", fact), IMPRESSIONS
    text += "" if credited else " These are plain counts: no id links them."
    return Metric("take_rate", "Take rate", text, *terms, needs=("impression", event))


def _sales() -> list[Metric]:
    net = _sum(
        "net_revenue", "event IN ('purchase', 'refund')", "CASE WHEN event = 'refund' THEN -revenue ELSE revenue END"
    )
    attributed = _sum("attributed_revenue", "shown_at IS NOT NULL AND purchased", "revenue", "outcomes")
    gross = _sum("gross_revenue", "event = 'purchase'", "revenue")
    paid = ("purchase", "currency", "revenue")
    return [
        Metric(
            "conversion",
            "Conversion",
            "Users with a purchase, divided by users.",
            Term("buyers", COUNTS["purchase"], any=True),
            needs=("purchase",),
        ),
        Metric(
            "revenue_per_user",
            "Revenue per user",
            "Revenue net of refunds, credited or not, divided by users. Non-buyers count as zero.",
            Term("net revenue", net),
            unit="money",
            needs=paid,
        ),
        Metric(
            "attributed_revenue_per_user",
            "Attributed revenue per user",
            "Revenue of purchases credited to an impression, before refunds, divided by users. They may have bought"
            " anyway, so read it beside the total.",
            Term("credited revenue", attributed),
            unit="money",
            needs=("impression", *paid, "purchase_link"),
        ),
        Metric(
            "average_order_value",
            "Average order value",
            "Revenue before refunds, divided by orders with an amount. Rows with one order_id are one order.",
            Term("revenue", gross),
            Term("orders", Fact("orders")),
            unit="money",
            needs=paid,
        ),
        Metric(
            "distinct_items_per_user",
            "Distinct items per user",
            "Different items that a user bought, averaged over all users.",
            Term("distinct items bought", Fact("distinct_items")),
            unit="number",
            needs=("purchase", "purchase_item"),
        ),
    ]


def _retention(day: int) -> Metric:
    came_back = Fact(f"returned_d{day}", total=f"count(CASE WHEN event_age = {day} THEN 1 END)")
    return Metric(
        f"retention_d{day}",
        f"Day {day} retention",
        f"Users with any event from {day} to {day + 1} days after entry, divided by the users for whom that window"
        " had closed by the log's last timestamp.",
        Term("users who returned", came_back, any=True),
        needs=("time", "entry"),
        eligible=f"followed_us >= {(day + 1) * DAY}",
        history=ACTIVE_DAYS,
    )


def _watch_pct() -> Metric:
    measured = "watch_pct IS NOT NULL"
    return Metric(
        "watch_pct",
        "Share watched",
        "The furthest point of each viewing, averaged over viewings.",
        Term("percent watched", _sum("watched_pct", measured, "watch_pct", "outcomes")),
        Term("viewings", _count("viewings", measured, "outcomes")),
        unit="percent",
        needs=("watch", "watch_pct"),
    )
