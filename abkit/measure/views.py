"""Fill in the views of sql/ for a log and its metrics, and create them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from abkit.clock import DAY, HOUR
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.files import view_sources, view_sql
from abkit.events.added import Creators, Playback
from abkit.events.playback import SILENCE
from abkit.measure.levels import Levels
from abkit.metrics.builtin import counts, part_facts
from abkit.metrics.variables import cap_quantiles, variables
from abkit.model.metric import Fact, Mark, Metric
from abkit.quoting import identifier, literals
from abkit.schema.playback import RESUMED

# Views that many queries read are computed once. A --db file also keeps the rows of the small ones.
KEPT = ("entries", "arms", "participants", "user_facts")
CACHED = (
    *("user_draws", "refunds", "user_segments", "shown", "actions", "sales", "showings"),
    *("named_credits", "outcomes", "sessions", "user_days", "user_totals"),
    *("item_durations", "plays", "credits", "credited_plays", "creator_sizes"),
)
# With no watches, these are empty or read once.
OF_WATCHES = ("item_durations", "plays", "credits", "credited_plays")
# These come first, because `user_segments` tells which columns `shown` must keep for the breakdowns.
BEFORE_SHOWN = ("definitions", "participants", "arms", "user_draws", "refunds", "user_events", "user_segments")


@dataclass(frozen=True)
class Ratio:
    """A column of `variant_metrics`. `caps` has the aggregate for each winsorising cap, by its name."""

    name: str
    numerator: str
    denominator: str
    conditions: list[str]
    caps: dict[str, str]


@dataclass(frozen=True)
class Filling:
    """What the views are filled with.

    `day` gives SQL for a time's calendar day. `unmet` has, for each experiment, the needs that it cannot meet whatever
    its counts. `tie_break` orders impressions that are otherwise alike.
    """

    metrics: Sequence[Metric]
    config: Config
    day: Callable[[str], str]
    unmet: Mapping[str, Collection[str]] = field(default_factory=dict)
    several_experiments: bool = True
    passive: Sequence[str] = ()
    segments: Sequence[str] = ()
    session_id: str | None = None
    breakdowns: Sequence[Levels] = ()
    tie_break: Sequence[str] = ("slot",)
    has_watches: bool = True
    playback: Playback = field(default_factory=Playback)
    creators: Creators = field(default_factory=Creators)

    @property
    def cached(self) -> set[str]:
        return {*CACHED} if self.has_watches else {*CACHED} - {*OF_WATCHES}

    def queries(self, names: Iterable[str]) -> dict[str, str]:
        facts, rules = _facts(self.metrics), self.config.definitions
        values = vars(self) | {
            "click_window_us": round(rules.click_window_hours * HOUR),
            "purchase_window_us": round(rules.purchase_window_days * DAY),
            "silence": SILENCE,
            "resumed": RESUMED,
            "viewing_columns": sorted({name for metric in self.metrics for name in metric.viewing_columns}),
            "facts": facts,
            "facts_over": lambda view: [fact for fact in facts if fact.over == view],
            "marks": _marks_by_depth(facts),
            "per_session": any(metric.per == "session" for metric in self.config.metrics.values()),
            "ratios": _ratios(self.metrics, self.config.statistics.winsorize, self.unmet),
        }
        return {name: view_sql(name, **values) for name in names}


def from_shown() -> list[str]:
    names = list(view_sources())
    return [name for name in names[names.index("shown") :] if name not in BEFORE_SHOWN]


def create_views(engine: Engine, queries: Mapping[str, str], absent: Collection[str], cached: Collection[str]) -> None:
    """`absent` are the columns that no row of the log gives a value."""
    age = {"event_age": f"CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // {DAY} AS INTEGER) END"}
    empty = {"impression_id": "CAST(NULL AS VARCHAR)"} if "impression_id" in absent else {}
    derived = {"shown": age | empty, "actions": age | empty}
    lengths = {name: "CAST(NULL AS DOUBLE)" for name in ("seconds", "duration") if name in absent}
    derived |= dict.fromkeys(("plays", "credits", "credited_plays", "outcomes"), empty | lengths)
    for name, query in queries.items():
        if name in cached:
            engine.cache(name, query, derived.get(name, {}))
        elif name in KEPT:
            engine.table(name, query)
        else:
            engine.view(name, query)


def _facts(metrics: Sequence[Metric]) -> list[Fact]:
    terms = [term for metric in metrics for term in (*metric.terms, metric.history, *metric.bands) if term]
    return list(dict.fromkeys([*counts().values(), *(term.fact for term in terms), *part_facts().values()]))


def _marks_by_depth(facts: Sequence[Fact]) -> list[list[Mark]]:
    marks = list(dict.fromkeys(mark for fact in facts if fact.over == "marked_events" for mark in fact.marks))
    deepest = max((mark.depth for mark in marks), default=0)
    return [[mark for mark in marks if mark.depth == depth] for depth in range(deepest + 1)]


def _ratios(
    metrics: Sequence[Metric], winsorize: Mapping[str, float], unmet: Mapping[str, Collection[str]]
) -> list[Ratio]:
    ratios = []
    for number, metric in enumerate(metric for metric in metrics if metric.is_ratio):
        quantiles = cap_quantiles(metric, winsorize.get(metric.name))
        caps = {f"cap_{number}_{side}": quantile for side, quantile in enumerate(quantiles)}
        numerator, denominator = variables(metric, caps=list(caps))
        name = f"{metric.name}_metric" if metric.name in ("users", "variant", "experiment") else metric.name
        ratios.append(Ratio(name, numerator, denominator, _conditions(metric, unmet), caps))
    return ratios


def _conditions(metric: Metric, unmet: Mapping[str, Collection[str]]) -> list[str]:
    """What an experiment must have to give the metric."""
    needed = [f"sum({counts()[need].name})" for need in metric.needs if need in counts()]
    if metric.custom:
        needed.append(f"count({identifier(metric.terms[0].fact.name)})")
    conditions = [f"sum({count}) OVER (PARTITION BY experiment) > 0" for count in needed]
    lacking = [name for name in unmet if not metric.belongs_to(name) or not {*unmet[name]}.isdisjoint(metric.needs)]
    if lacking:
        conditions.append(f"experiment NOT IN ({literals(lacking)})")
    return conditions


def printed_views(filling: Filling, tables: Mapping[str, str]) -> dict[str, str]:
    """Every view, over a table named `events`. `tables` are the design's."""
    queries = filling.queries(name for name in view_sources() if name not in tables) | dict(tables)
    return {name: queries[name] for name in view_sources()}
