"""An experiment's impressions as one table, with their requests, their scores and what each earned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.engine.files import query_sql
from abkit.errors import InputError, suggestion
from abkit.events.prepare import Log
from abkit.measure.served import LIST_LENGTH
from abkit.model.metric import CTR, LONG_CTR, WATCH_TIME, Metric
from abkit.names import plain_name
from abkit.quoting import identifier, literal, literals
from abkit.schema import scores
from abkit.schema.strict import label_key
from abkit.schema.traits import groups_items, is_place
from abkit.stats.groups import GROUPS

REPLAYED = (CTR, LONG_CTR, WATCH_TIME, "attributed_revenue_per_user")
# Deeper places count as this one.
DEEPEST = 199
# The order of requests is judged from about this many impressions, or users of each variant.
SAMPLE, SAMPLED_USERS = 500_000, 2000


@dataclass(frozen=True)
class Orders:
    """What a sample of the requests looks like. Each is a share."""

    # Of the requests, those with several items; and of those, the ones with two items in one place.
    are_lists: float
    are_crowded: float
    # Of neighbours, those in the order of their scores.
    follow_scores: float
    # The gap between a list's first two scores: its 5th percentile, as a share of its median.
    least_gap: float
    # Of the places between a list's first and last impression, those that have one.
    filled: float


@dataclass(frozen=True)
class Impressions:
    """Describes the view `ranker_impressions`. `arms` has each variant's number, and `scores` each model's column.

    `metrics` are those that have a column reward_NAME.
    """

    engine: DuckEngine
    where: str
    arms: dict[str, int]
    scores: dict[str, str]
    metrics: list[Metric]
    has_request_ids: bool

    @cached_property
    def sizes(self) -> dict[int, tuple[int, int, int, int]]:
        """For each arm: its impressions, those in a random order, its places, and its groups of users."""
        counts = "count(*), count_if(is_random), coalesce(max(place) + 1, 0), max(unit_group) + 1"
        rows = self.engine.rows(f"SELECT arm, {counts} FROM ranker_rows GROUP BY arm")
        return {arm: (shown, random, places, groups) for arm, shown, random, places, groups in rows}

    @property
    def places(self) -> int:
        return max((places for _, _, places, _ in self.sizes.values()), default=0)

    @property
    def groups(self) -> int:
        return max((groups for *_, groups in self.sizes.values()), default=1)

    def is_all_random(self, variant: str) -> bool:
        shown, random, *_ = self.sizes.get(self.arms[variant], (0, 1))
        return shown == random

    def in_own_order(self, variant: str) -> str:
        """SQL for whether an impression is where the variant's own ranker put it."""
        return "true" if self.is_all_random(variant) else "NOT is_random"

    def of(self, variant: str) -> str:
        return f"(SELECT * FROM ranker_impressions WHERE arm = {self.arms[variant]} AND {self.in_own_order(variant)})"

    def has_values(self, rows: str, column: str) -> bool:
        return bool(self.engine.rows(f"SELECT 1 FROM {rows} WHERE {column} IS NOT NULL LIMIT 1"))

    def scoring(self, variant: str) -> list[str]:
        """The models that have scores for a variant's impressions."""
        return [model for model, column in self.scores.items() if self.has_values(self.of(variant), column)]

    def orders(self, rows: str, score: str | None) -> Orders:
        one_in = max(sum(shown for shown, *_ in self.sizes.values()) // SAMPLE, 1)
        query = query_sql("replay/orders", rows=rows, score=score or "CAST(NULL AS DOUBLE)", one_in=one_in)
        return Orders(*self.engine.rows(query)[0])


def gather_impressions(
    engine: DuckEngine,
    log: Log,
    config: Config,
    arms: Mapping[str, int],
    metrics: Sequence[Metric],
    columns: Mapping[str, str],
) -> Impressions:
    """From the views `user_events` and `outcomes`. `columns` has each model's column of scores in the log."""
    usable = [metric for name in REPLAYED for metric in metrics if metric.name == name and _reward(metric)]
    rewards = {metric.name: _reward(metric) for metric in usable}
    named = scores.request_column(log.extras)
    request = identifier(named) if named else "impression_id"
    has_ids = bool(named) or any("impression_id" in source.stored for source in log.loaded.sources)
    [(first_position, ids_name_lists)] = engine.rows(f"""
        SELECT min(CASE WHEN position >= 0 THEN position END),
            count(impression_id) >= {LIST_LENGTH} * approx_count_distinct(hash(participant, impression_id))
        FROM shown WHERE since_entry >= 0 AND arm IN ({literals(arms.values())})
    """)
    model = scores.model_column(log.extras)
    moment = f"CASE WHEN {request} IS NOT NULL THEN hash({request}) ELSE hash(since_entry) END"
    moment = moment if named or ids_name_lists else "since_entry"
    values = {
        "rewards": rewards,
        "request": request,
        "list_keys": [moment, *_surface(engine, log, moment)],
        "is_random": _random_sql(engine, log, config, arms),
        "model": f"CAST({identifier(model) if model else 'NULL'} AS VARCHAR)",
        "scores": [*columns.values()],
        "arms": [*arms.values()],
        "first_position": first_position or 0,
    }
    engine.scratch_table("ranker_rows", query_sql("replay/impressions", deepest=DEEPEST, groups=GROUPS, **values))
    stored = {model: f"score_{number}" for number, model in enumerate(columns)}
    tie_break = ", ".join([*stored.values(), "request"])
    engine.scratch_table("ranker_earners", query_sql("replay/earners", rewards=rewards, tie_break=tie_break))
    engine.scratch_view("ranker_impressions", "FROM ranker_rows WHERE earning IS NULL UNION ALL FROM ranker_earners")
    return Impressions(engine, log.where, dict(arms), stored, usable, has_ids)


def _surface(engine: DuckEngine, log: Log, moment: str) -> list[str]:
    """The column, if any, that tells apart the several lists of one request, such as a page's carousels."""
    columns = sorted((name for name in log.extras if is_place(name)), key=groups_items)
    if not columns:
        return []
    slot = f"participant, {moment}, position"
    counts = ", ".join(f"count(DISTINCT hash({slot}, {identifier(name)}))" for name in columns)
    [(plain, *finer)] = engine.rows(f"""
        SELECT count(DISTINCT hash({slot})), {counts} FROM user_events
        WHERE event = 'impression' AND position >= 0
            AND participant IN (SELECT participant FROM user_draws WHERE draw <= {SAMPLED_USERS})
    """)
    return [identifier(columns[finer.index(max(finer))])] if max(finer) > 1.01 * plain else []


def _reward(metric: Metric) -> str | None:
    """SQL for what an impression adds to the metric, from its rows of `outcomes`."""
    if metric.name == WATCH_TIME:
        return "sum(CAST(seconds AS DECIMAL(18, 6)))"
    fact = metric.numerator.fact if metric.numerator else None
    return fact.sql if fact and fact.over == "outcomes" else None


def _random_sql(engine: DuckEngine, log: Log, config: Config, arms: Mapping[str, int]) -> str:
    """SQL over `user_events` for whether an impression was put in a random order."""
    flags = [name for name, kind in log.extras.items() if kind in ("boolean", "integer")]
    model = scores.model_column(log.extras)
    served = [name for (name,) in engine.rows(_served(model))] if model and log.extras[model] == "text" else []
    given = config.replay.randomised

    def is_meant(name: str) -> bool:
        if given is None:
            return scores.says_random(name)
        return label_key(name) == label_key(given) or name == plain_name(given)

    conditions = [f"arm = {arm}" for variant, arm in arms.items() if is_meant(variant)]
    conditions += [f"CAST({identifier(name)} AS INTEGER) = 1" for name in flags if is_meant(name)]
    conditions += [f"{identifier(model or '')} = {literal(name)}" for name in served if is_meant(name)]
    if given and not conditions:
        choices = suggestion(given, [*arms, *flags, *served])
        raise InputError(f"replay.randomised names '{given}', which is no variant, model or 0/1 column. {choices}")
    return " OR ".join(conditions) or "false"


def _served(model: str) -> str:
    column = identifier(model)
    return f"SELECT DISTINCT {column} FROM facts WHERE {column} IS NOT NULL ORDER BY 1 LIMIT 1000"
