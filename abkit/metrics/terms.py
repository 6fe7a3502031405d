"""One side of a metric of your own: over events, sessions or viewings, or over impressions and what they earned."""

import itertools
from dataclasses import dataclass, field

from abkit.config.settings import Aggregate, Config, CustomMetric
from abkit.engine.base import Engine
from abkit.engine.expressions import columns_of, conditions_of, mentions, substituted, without_ids
from abkit.engine.sums import decimal
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.metrics.builtin import RESPONSES, SIGN_OF_USER
from abkit.metrics.heartbeats import refuse_running_totals
from abkit.metrics.row_sql import checked_expression
from abkit.metrics.viewings import OWN_COLUMNS, SECONDS, has_own_seconds, only_of_viewings, viewing_names
from abkit.model.metric import Fact, Mark, Source, Term
from abkit.quoting import identifier
from abkit.schema.traits import is_watch_time

Part = Aggregate | CustomMetric
# Where a response has a value of its own. In every other column, it has its impression's.
OF_RESPONSE = {"event", "watch_pct", "revenue", SECONDS}


@dataclass(frozen=True)
class Terms:
    """The terms of one metric. Only the first `window_us` after entry count.

    `columns` gathers those that it reads, and `viewing_columns` those that it reads of a viewing.
    """

    engine: Engine
    log: Log
    config: Config
    name: str
    per: str
    window_us: int | None
    columns: set[str] = field(default_factory=set)
    viewing_columns: set[str] = field(default_factory=set)

    def over_viewings(self, part: Part) -> bool:
        """A part that reads what only viewings have is over those, whatever it is divided by."""
        if self.per in ("viewing", "impression"):
            return self.per == "viewing"
        names = {name.lower() for sql in (part.where, part.value) if sql for name in mentions(sql).columns}
        return not names.isdisjoint(only_of_viewings(self.log, self.config))

    def checked(self, sql: str, key: str, type_name: str, of_viewing: bool = False) -> str:
        names = viewing_names(self.log, self.config) if of_viewing else {}
        if self.per == "impression" and not has_own_seconds(self.log, self.config):
            names = {"seconds": SECONDS}
        expression = checked_expression(self.engine, self.log, sql, f"metrics.{self.name}.{key}", type_name, names)
        self.columns.update(columns_of(expression))
        self.viewing_columns.update(columns_of(expression) - OWN_COLUMNS if of_viewing else ())
        if self.per == "impression" and (lost := columns_of(expression) & {"event_name", "order_id"}):
            raise InputError(
                f"abkit.toml: metrics.{self.name} is per impression, so it has no {min(lost)}. Test `event`, which is"
                " 'impression', 'click', 'watch' or 'purchase'."
            )
        return expression

    def within(self, condition: str) -> str:
        return condition + (f" AND since_entry < {self.window_us}" if self.window_us else "")

    def condition(self, part: Part) -> str:
        if not part.where:
            return "true"
        return f"CAST({self.checked(part.where, 'where', 'BOOLEAN', self.over_viewings(part))} AS BOOLEAN)"

    def where(self, part: Part) -> str:
        return self.within(self.condition(part))

    def value(self, part: Part) -> str:
        kind = "VARCHAR" if part.type == "distinct" else "DOUBLE"
        if not part.value:
            return "1"
        return f"CAST({self.checked(part.value, 'value', kind, self.over_viewings(part))} AS {kind})"

    def term(self, part: Part, column: str) -> Term:
        where = self.where(part)
        value = self.value(part)
        shown = without_ids(part.value or "1")
        row = "a viewing" if self.over_viewings(part) else "an event"
        labels = {"sum": f"the sum of {shown}", "distinct": f"distinct values of {shown}"}
        label = labels.get(part.type, f"{self.per}s with {row}" if part.type == "any" else f"{row.split()[1]}s")
        if self.per in ("impression", "viewing") and part.type != "sum":
            label = f"{self.per}s"
        label += f" where {without_ids(part.where)}" if part.where else ""
        label += f", at most {part.cap:g} a user" if part.cap else ""
        amount = decimal(f"CASE WHEN abs({value}) < 1e19 THEN {value} END") if part.type == "sum" else "1"
        if self.per == "impression":
            return Term(label, self._over_impressions(column, where, amount, part.type == "sum"), cap=part.cap)
        is_marked = part.type == "distinct" or (part.type, self.per) == ("any", "session")
        if self.over_viewings(part):
            if is_marked:
                raise InputError(
                    f"abkit.toml: metrics.{self.name} reads a column of viewings, but a {part.type} per"
                    f" {self.per} counts events. Make it a sum or a count."
                )
            fact = _fact(column, "described_viewings", f"sum(CASE WHEN {where} THEN {amount} END)", part.type != "sum")
            return Term(label, fact, (part.type, self.per) == ("any", "user"), part.cap)
        if is_marked:
            key = f"session_key || '|' || {column}_mark" if self.per == "session" else f"{column}_mark"
            mark = Mark(f"{column}_mark", f"CASE WHEN {where} THEN CAST({value} AS VARCHAR) END")
            sql = f"nullif(count(DISTINCT {key}), 0)"
            shown = f"{sql}, where {mark.name} is {without_ids(mark.sql)}"
            return Term(label, Fact(column, "marked_events", sql, shown=shown, marks=(mark,)), cap=part.cap)
        if part.type == "sum" and not self.log.per_user:
            refuse_running_totals(self.engine, self.log, self.config, self.name, value, self.condition(part))
        fact = _fact(column, "user_events", f"sum(CASE WHEN {where} THEN {amount} END)", part.type != "sum")
        return Term(label, fact, part.type == "any", part.cap)

    def base(self, part: Part, column: str) -> Term | None:
        """What a metric with no denominator of its own is divided by."""
        if self.per == "session" and not self.window_us:
            return Term("sessions", Fact("sessions", "user_totals"))
        if self.per == "session":
            there = Aggregate("any", SIGN_OF_USER)
            return Term("sessions", self.term(there, column).fact)
        if self.per == "impression":
            conditions = conditions_of(part.where or "true")
            of_impression = [sql for sql in conditions if not self._reads_response(sql) and part.where]
            where = " AND ".join(sql[1:-1] if len(of_impression) == 1 else sql for sql in of_impression)
            return self.term(Aggregate("count", where), column)
        if self.per == "viewing" and part.value:
            valued = f"({part.value}) IS NOT NULL"
            return self.term(Aggregate("count", f"({part.where}) AND {valued}" if part.where else valued), column)
        return self.term(Aggregate("count"), column) if self.per == "viewing" else None

    def doubt(self, part: Part) -> str:
        """A filter on clicks that reads a column of impressions, or one that is split in an unexpected place."""
        if self.over_viewings(part):
            return ""
        if self._counts_heartbeats(part):
            return 'A play has several rows, and it counts each. To count each play once, add per = "viewing".'
        if self.per == "impression":
            conditions = conditions_of(part.where or "true")
            mixed = [condition for condition in conditions if part.where and self._reads_response(condition)]
            lost = {name for condition in mixed for name in columns_of(condition)} - {*OF_RESPONSE, "seconds"}
            if not lost or not isinstance(part, CustomMetric):
                return ""
            advice = "If it should, join that condition to the rest with AND."
            return f"{min(lost)} does not narrow its denominator. {advice}"
        sql = f"{self.where(part)} AND {self.value(part)} IS NULL"
        names = sorted(columns_of(sql) & {"position", *self.log.extras})
        kinds = [kind for kind in RESPONSES if kind in self.log.filled and f"'{kind}'" in sql]
        if not names or not kinds:
            return ""
        counts = ", ".join(f"count({identifier(name)})" for name in names)
        filled = {event: cells for event, *cells in self.engine.rows(f"SELECT event, {counts} FROM events GROUP BY 1")}
        for (place, name), kind in itertools.product(enumerate(names), kinds):
            if "impression" in filled and filled["impression"][place] and kind in filled and not filled[kind][place]:
                fix = (
                    ""
                    if part.type in ("distinct", "quantile")
                    else ' To use that of its impression, add per = "impression".'
                )
                return f"It reads {name}, which no {kind} has.{fix}"
        return ""

    def _counts_heartbeats(self, part: Part) -> bool:
        if self.log.playback.reporting.form == "play" or self.per == "impression":
            return False
        if part.type == "quantile":
            return any(name == "watch_pct" or is_watch_time(name) for name in columns_of(self.value(part)))
        where = self.condition(part)
        return part.type == "count" and "'watch'" in where and "event_name" not in columns_of(where)

    def _reads_response(self, sql: str) -> bool:
        return bool(columns_of(self.checked(sql, "where", "BOOLEAN")) & OF_RESPONSE)

    def _over_impressions(self, column: str, where: str, amount: str, is_sum: bool) -> Fact:
        if not is_sum:
            return _fact(column, "credited_impressions", f"sum(CASE WHEN {on_impression(where)} THEN 1 END)", True)
        sums = " + ".join(f"coalesce({sql}, 0)" for sql in _for_each_row(f"CASE WHEN {where} THEN {amount} END"))
        return _fact(column, "credited_impressions", f"sum(nullif({sums}, 0))", False)


def _fact(column: str, over: Source, sql: str, whole: bool) -> Fact:
    return Fact(column, over, sql, whole, without_ids(sql))


def _for_each_row(sql: str) -> list[str]:
    """An expression's value on an impression, and on each kind of response credited to it if it can tell them apart."""
    if not columns_of(sql) & OF_RESPONSE:
        return [sql]
    nothing = dict.fromkeys(("watch_pct", "revenue", SECONDS), "CAST(NULL AS DOUBLE)")
    values = []
    credited = {
        "watch": {"watch_pct": "credited_watch_pct", SECONDS: "credited_seconds"},
        "purchase": {"revenue": "credited_revenue"},
    }
    for kind in ("impression", *RESPONSES):
        value = substituted(sql, nothing | credited.get(kind, {}) | {"event": f"'{kind}'"})
        values.append(value if kind == "impression" else f"CASE WHEN credited_{kind} THEN {value} END")
    return values


def on_impression(condition: str) -> str:
    """Whether an impression, or a response credited to it, meets the condition."""
    return "(" + " OR ".join(f"({sql})" for sql in _for_each_row(condition)) + ")"
