"""A slice of impressions or items: each user's facts in each of its levels."""

from collections.abc import Sequence
from dataclasses import dataclass

from abkit.clock import DAY
from abkit.engine.files import query_sql
from abkit.events.prepare import Log
from abkit.measure.slices.column import Column, Whole
from abkit.measure.slices.filters import Condition, columns_in, joined
from abkit.measure.slices.groupings import Grouping, crossed_code, grouping_of
from abkit.measure.slices.spans import Span
from abkit.metrics.builtin import RESPONSES, linked_events
from abkit.model.metric import Fact, Metric
from abkit.quoting import identifier

# The views whose rows belong to an impression, each with the time at which that was shown; and those with an item.
OF_IMPRESSIONS = {
    "shown": "",
    "credited_impressions": "",
    "outcomes": "shown_at",
    "viewings": "shown_at",
    "described_viewings": "credited_at",
}
OF_ITEMS = (*OF_IMPRESSIONS, "actions", "sales", "user_events")


@dataclass(frozen=True)
class RowChoice:
    """The conditions and groupings of a question that are about impressions or items."""

    conditions: Sequence[Condition]
    groupings: Sequence[Grouping]

    def __bool__(self) -> bool:
        return bool(self.conditions or self.groupings)

    @property
    def columns(self) -> list[Column]:
        return [*dict.fromkeys([*columns_in(self.conditions), *(grouping.column for grouping in self.groupings)])]

    @property
    def of_impressions(self) -> bool:
        return any(column.of == "impressions" for column in self.columns)

    def obstacle(self, metric: Metric, log: Log) -> str | None:
        """Why the metric cannot be narrowed in this way."""
        if not self:
            return None
        views, rows = (OF_IMPRESSIONS, "impressions") if self.of_impressions else (OF_ITEMS, "items")
        if not metric.is_ratio or any(term.fact.over not in views for term in metric.terms):
            return f"It is no sum over {rows}, so it cannot be narrowed to some of them."
        placed = set() if self.of_impressions else {kind for kind in log.filled if log.filled[kind]["item_id"]}
        if all(term.fact.over in OF_IMPRESSIONS for term in metric.terms):
            placed |= linked_events(log.filled)
        lacking = [kind for kind in RESPONSES if kind in metric.needs and kind not in placed]
        return f"No id ties the log's {lacking[0]} events to {rows}." if lacking else None


def describe_rows(whole: Whole, columns: Sequence[Column]) -> None:
    """Make the tables that these columns are read from. They stay for the next question."""
    batch = whole.batch
    if any(column.of == "items" for column in columns):
        batch.make("slice_items", query_sql("slices/items", has_catalogue=bool(batch.log.items.count)))
    if logged := sorted({column for column in columns if column.logged}, key=lambda column: column.sql):
        batch.make("slice_shown", query_sql("slices/shown", columns=logged))
        batch.make("slice_earning", query_sql("slices/earning", names=", ".join(column.sql for column in logged)))


def row_grouping(whole: Whole, column: Column, conditions: Sequence[Condition]) -> Grouping:
    """Its levels are chosen among the rows that the conditions of its own kind let through."""
    own = joined([one for one in conditions if all(other.of == column.of for other in one.columns)])
    if column.of == "items":
        return grouping_of(whole.batch.engine, column, f"(FROM slice_items WHERE {own}) AS items", "sum(item_events)")
    is_logged = any(other.logged for other in (column, *columns_in(conditions)))
    rows = f"(FROM {'slice_shown' if is_logged else 'shown'} WHERE since_entry >= 0 AND {own}) AS impressions"
    return grouping_of(whole.batch.engine, column, rows)


def row_totals(choice: RowChoice, facts: Sequence[Fact], span: Span, by_day: bool = False) -> str:
    """An item's level is worked out once for each item, and not for each of its rows."""
    of_items = {column.listed: column.listed for column in columns_in(choice.conditions) if column.of == "items"}
    codes = []
    for number, grouping in enumerate(choice.groupings):
        if grouping.column.of == "items":
            of_items[f"item_level_{number}"] = grouping.code
            codes.append(f"coalesce(item_level_{number}, {len(grouping.labels) - 1})")
        else:
            codes.append(grouping.code)
    return query_sql(
        "slices/row_totals",
        sources={view: _rows(view, choice) for view in dict.fromkeys(fact.over for fact in facts)},
        facts=facts,
        of_items=of_items,
        level=crossed_code(choice.groupings, codes),
        where=f"{span.events} AND {joined(choice.conditions)}",
        by_day=by_day,
    )


def _rows(view: str, choice: RowChoice) -> str:
    """The view with the columns that the choice reads. A response has those of the impression that earned it."""
    logged = [column for column in choice.columns if column.logged]
    if not choice.of_impressions or (not logged and not OF_IMPRESSIONS[view]):
        return view
    if view == "shown":
        return f"(SELECT *, since_entry // {DAY} AS event_age FROM slice_shown) AS shown"
    if view == "credited_impressions":
        return f"(SELECT *, {', '.join(f'{one.logged} AS {one.sql}' for one in logged)} FROM {view}) AS credited"
    shown_at = OF_IMPRESSIONS[view]
    if not logged:
        return f"(SELECT * FROM {view} WHERE {shown_at} IS NOT NULL) AS credited"
    alike = {"item_key": "earning_item", "position": "earning_position", "impression_id": "earning_id"}
    same = " AND ".join(f"{own} IS NOT DISTINCT FROM {earning}" for own, earning in alike.items())
    return f"{view} JOIN slice_earning ON participant = earner AND {shown_at} = earned_at AND {same}"


def make_row_facts(whole: Whole, choice: RowChoice, facts: Sequence[Fact], span: Span) -> list[int]:
    """Make the view `slice_row_facts`, and give the levels in which anything happened."""
    engine = whole.batch.engine
    engine.scratch_table("slice_row_totals", row_totals(choice, facts, span))
    has_any = " OR ".join(f"{identifier(fact.name)} <> 0" for fact in facts)
    levels = sorted(row[0] for row in engine.rows(f"SELECT DISTINCT row_level FROM slice_row_totals WHERE {has_any}"))
    if levels:
        recounted = [fact.name for fact in facts]
        engine.scratch_view("slice_row_facts", query_sql("slices/row_facts", recounted=recounted, levels=levels))
    return levels
