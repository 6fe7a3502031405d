"""abkit.toml as typed objects. docs/configuration.md describes each key."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from abkit.errors import InputError, suggestion

FORMAT = 1
FILE_NAME = "abkit.toml"
# The name of the experiment in any input that has no column for one.
UNNAMED = "experiment"

Positive = Annotated[float, Meta(gt=0, lt=1e15)]
Days = Annotated[float, Meta(gt=0, le=36500)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(gt=0, lt=10**15)]
Names = tuple[str, ...]
Split = dict[str, Annotated[float, Meta(ge=0, lt=1e15)]]
Looks = Literal["daily", "weekly", "once"]
WatchForm = Literal["cumulative", "increment", "play"]
TimeUnit = Literal["ms", "s", "min"]
MAX_PHASES = 20
MAX_PINNED, MAX_AFTER_DAYS = 20, 3650


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Input(Section, frozen=True):
    preset: Literal["ga4", "segment", "snowplow", "amplitude", "mixpanel", "posthog", "none"] | None = None
    encoding: str = "utf-8"
    date_order: Literal["day_first", "month_first"] | None = None
    decimal: Literal[".", ","] | None = None
    time_zone: str | None = None
    watch_scale: Literal[1, 100] | None = None
    watch_time: WatchForm | None = None
    watch_time_unit: TimeUnit | None = None
    duration_unit: TimeUnit | None = None
    variant_from_file_name: bool = False
    variant_from: Literal["folder", "sheet"] | None = None
    each_row_is_a_user: bool = False
    sum_rows: bool = False
    count_once: Names | None = None
    tables: Names = ()
    ignore: Names = ()
    include: Names = ()
    wait_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 30
    cumulative: bool | None = None
    totals: str | None = None
    subtotals: bool | None = None
    delay_days: Annotated[int, Meta(ge=0, le=3650)] = 2

    def unit_of(self, role: str) -> TimeUnit | None:
        """That of the `watch_time` or the `duration`, if it is given."""
        return self.watch_time_unit if role == "watch_time" else self.duration_unit


class Source(Section, frozen=True):
    origin: str | None = field(default=None, name="from")
    query: str | None = None


class Phase(Section, frozen=True):
    start: str
    split: Split = {}


class Experiment(Section, frozen=True):
    control: str | None = None
    start: str | None = None
    end: str | None = None
    variants: Names = ()
    split: Split = {}
    planned_users: Count | None = None
    looks: Looks | None = None
    primary: str | None = None
    guardrails: dict[str, Annotated[float, Meta(ge=0, lt=1)]] | None = None
    minimum_effect: Positive | None = None
    entry_start: str | None = None
    entry_end: str | None = None
    exclude_days: Annotated[Names, Meta(max_length=100)] = ()
    trigger: str | None = None
    phases: Annotated[tuple[Phase, ...], Meta(max_length=MAX_PHASES)] = ()
    design: Literal["switchback", "holdout"] | None = None
    burn_in_minutes: Annotated[float, Meta(ge=0, le=1e5)] = 0
    launches: Names | None = None
    breakdowns: Annotated[Names, Meta(max_length=10)] | None = None
    traffic: Annotated[float, Meta(ge=1e-6, le=1)] | None = None
    models: dict[str, str] = {}
    owner: str | None = None
    hypothesis: str | None = None
    description: str | None = None
    links: str | Names | None = None
    tags: str | Names | None = None

    @property
    def without_record(self) -> "Experiment":
        """Only the settings that bear on a number."""
        return msgspec.structs.replace(self, owner=None, hypothesis=None, description=None, links=None, tags=None)


class Definitions(Section, frozen=True):
    click_window_hours: Days = 24
    purchase_window_days: Days = 7
    long_watch_pct: Annotated[float, Meta(gt=0, le=100)] = 50
    other_long_watch_pcts: tuple[Annotated[int, Meta(gt=0, le=100)], ...] = ()
    complete_pct: Annotated[float, Meta(gt=0, le=100)] = 95
    take_rate: Literal["watch", "user", "purchase"] = "watch"
    retention_days: tuple[Annotated[int, Meta(gt=0, le=3650)], ...] = (1, 7)


class Statistics(Section, frozen=True):
    alpha: Annotated[float, Meta(ge=1e-6, le=0.5)] = 0.05
    cuped: bool = True
    covariates: Annotated[Names, Meta(max_length=20)] | None = None
    sequential_users: Count = 20_000
    prior_sd: Positive = 0.3
    history: str | None = None
    winsorize: dict[str, Annotated[float, Meta(ge=0.5, lt=1)]] = {}


class Users(Section, frozen=True):
    exclude: Names = ()
    exclude_where: str | None = None
    segments: Names | None = None


class Doubts(Section, frozen=True):
    """Those with one answer cannot be counted the other way."""

    bad_rows: Literal["keep", "drop"] | None = None
    repeats: Literal["keep", "drop"] | None = None
    crossovers: Literal["keep", "drop"] | None = None
    bots: Literal["keep", "drop"] | None = None
    extremes: Literal["keep", "drop"] | None = None
    unassigned: Literal["drop"] | None = None
    missing_users: Literal["drop"] | None = None
    prediction: Literal["keep", "drop"] | None = None


class Currency(Section, frozen=True):
    report: str | None = None
    rates: dict[str, Positive] = {}
    columns: Names | None = None


class Orders(Section, frozen=True):
    rows: Literal["lines", "repeats", "total"] | None = None
    unpaid: Names | None = None
    refunded: str | Names | None = None
    refund_rows: Names | None = None


class Aggregate(Section, frozen=True):
    type: Literal["count", "sum", "any", "distinct"] = "count"
    where: str | None = None
    value: str | None = None
    cap: Positive | None = None


class CustomMetric(Section, frozen=True):
    type: Literal["count", "sum", "any", "ratio", "quantile", "distinct", "funnel"]
    where: str | None = None
    value: str | None = None
    cap: Positive | None = None
    numerator: Aggregate | None = None
    denominator: Aggregate | None = None
    quantile: Share | None = None
    window_days: Days | None = None
    good: Literal["up", "down"] | None = None
    label: str | None = None
    steps: Annotated[Names, Meta(min_length=2, max_length=10)] | None = None
    per: Literal["user", "session", "impression", "viewing"] = "user"
    experiments: Annotated[Names, Meta(min_length=1)] | None = None


class Offline(Section, frozen=True):
    k: Annotated[tuple[Annotated[int, Meta(gt=0, le=100_000)], ...], Meta(min_length=1, max_length=20)] = (10,)
    primary: str | None = None
    ap_denominator: Literal["relevant", "min_k_relevant", "k", "hits"] = "relevant"
    precision_denominator: Literal["k", "list_length"] = "k"
    gain: Literal["linear", "exponential", "binary"] = "linear"
    ideal: Literal["relevant", "k"] = "relevant"
    ties: Literal["mean", "id_descending", "id_ascending"] | None = None
    repeats: Literal["drop", "miss"] = "drop"
    no_list: Literal["zero", "skip"] = "zero"
    no_truth: Literal["skip", "zero"] = "skip"
    no_relevant: Literal["zero", "skip"] = "zero"
    min_relevance: Positive | None = None
    low_gains: Literal["keep", "zero"] = "keep"
    novelty: Literal["users", "interactions"] = "users"
    distance: Literal["cosine", "jaccard", "euclidean", "pearson"] = "cosine"
    similarity: Literal["features", "cooccurrence"] = "features"
    popular_items: Count | None = None


class Replay(Section, frozen=True):
    """`randomised` names the variant, or the true-or-false column, of the requests that were put in a random order."""

    examination: Annotated[tuple[Positive, ...], Meta(min_length=2, max_length=1000)] | None = None
    randomised: str | None = None
    min_overlap: Annotated[float, Meta(gt=0, le=1)] = 0.8


class FollowUp(Section, frozen=True):
    """A question for `abkit slice`. Both of its dates count."""

    experiment: str | None = None
    where: str | None = None
    by: Names = ()
    first: str | None = field(default=None, name="from")
    last: str | None = field(default=None, name="to")
    after_days: Annotated[int, Meta(ge=0, le=MAX_AFTER_DAYS)] = 0
    metrics: Names = ()

    @property
    def is_of_everything(self) -> bool:
        return not (self.where or self.by or self.first or self.last or self.after_days)


class Config(Section, frozen=True):
    format: int = FORMAT
    time_zone: str = "UTC"
    input: Input = field(default_factory=Input)
    sources: dict[str, Source] = {}
    columns: dict[str, str | Names] = {}
    events: dict[str, str | Names] = {}
    experiment: Experiment = field(default_factory=Experiment)
    experiments: dict[str, Experiment] = {}
    definitions: Definitions = field(default_factory=Definitions)
    statistics: Statistics = field(default_factory=Statistics)
    users: Users = field(default_factory=Users)
    doubts: Doubts = field(default_factory=Doubts)
    currency: Currency = field(default_factory=Currency)
    orders: Orders = field(default_factory=Orders)
    metrics: dict[str, CustomMetric] = {}
    good: dict[str, Literal["up", "down", "neither"]] = {}
    offline: Offline = field(default_factory=Offline)
    replay: Replay = field(default_factory=Replay)
    slices: Annotated[tuple[FollowUp, ...], Meta(max_length=MAX_PINNED)] = ()

    def plan(self, experiment: str) -> Experiment:
        """`[experiment]`, overridden by `[experiments.NAME]`."""
        overrides = self.experiments.get(experiment, Experiment())
        return msgspec.structs.replace(
            self.experiment, **{key: getattr(overrides, key) for key in msgspec.to_builtins(overrides)}
        )

    @property
    def without_records(self) -> "Config":
        """Only the settings that bear on a number."""
        plans = {name: plan.without_record for name, plan in self.experiments.items()}
        return msgspec.structs.replace(
            self,
            input=msgspec.structs.replace(self.input, delay_days=Input().delay_days),
            experiment=self.experiment.without_record,
            experiments={name: plan for name, plan in plans.items() if plan != Experiment()},
        )

    @property
    def has_sql(self) -> bool:
        has_trigger = any(plan.trigger for plan in self.plans)
        return bool(self.users.exclude_where or self.metrics or has_trigger or self.slice_filters)

    @property
    def slice_filters(self) -> Names:
        """They are kept apart from the `expressions`, which bear on how a log is read, and so on the verdict."""
        return tuple(question.where for question in self.slices if question.where)

    @property
    def expressions(self) -> Names:
        """Every piece of SQL over a row that the settings hold."""
        written = [self.users.exclude_where, *(plan.trigger for plan in self.plans)]
        for metric in self.metrics.values():
            parts: list[CustomMetric | Aggregate | None] = [metric, metric.numerator, metric.denominator]
            written += [sql for part in parts if part for sql in (part.where, part.value)]
            written += metric.steps or ()
        return tuple(sql for sql in written if sql)

    @property
    def plans(self) -> tuple[Experiment, ...]:
        """The sections as they are written."""
        return (self.experiment, *self.experiments.values())

    @property
    def stamp_zone(self) -> str:
        """The zone of timestamps that carry no offset."""
        return self.input.time_zone or self.time_zone


def names(value: str | Names) -> Names:
    """A setting that takes a name or a list of them, as a list. An empty name stands for none."""
    return tuple(filter(None, (value,) if isinstance(value, str) else value))


def check_keys(section: str, keys: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a name in the config that the logs or the metric catalogue do not have."""
    choices = list(known)
    for key in keys:
        if key not in choices:
            raise InputError(f"{FILE_NAME}: {section} names '{key}', which is unknown. {suggestion(key, choices)}")
