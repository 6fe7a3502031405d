"""The result of an analysis as plain data, and its JSON form. Keys may be added, never renamed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from abkit.choices import Choice, Question
from abkit.config.settings import FollowUp
from abkit.errors import InputError, check_format
from abkit.results.migration import migrate

FORMAT = 1

Interval = tuple[float, float]
Status = Literal["pass", "warn", "fail"]
Verdict = Literal["ship", "do_not_ship", "keep_running", "no_difference", "invalid"]
Unit = Literal["rate", "money", "number", "percent"]
Good = Literal["up", "down", "neither"]
Role = Literal["primary", "guardrail", "secondary"]
# The label of a variant that may be shipped, but is clearly beaten by another that may.
NOT_THE_BEST = "Not the best"
NO_VERDICT = "No verdict"
# The label of a running test whose chance of a clear result is too small to wait for.
UNLIKELY_TO_DECIDE = "Unlikely to decide"
STOPPED = "stopped_rows"
# How the name of an offline row begins if it is the replay of an online metric.
REPLAY = "replay_"
# With a smaller chance of a clear result within half a year, an experiment is unlikely ever to decide.
UNLIKELY = 0.35
# The breakdown into chosen and automatic plays. No column can have this name.
START = "how a play began"
# The column that tells users with no past in the log from the rest.
IS_NEW = "is_new"
# What each doubt is about, and its other way.
DOUBTS = {
    "bad_rows": ("Rows that could not be read", "With them"),
    "repeats": ("Rows that repeat another", "Without them"),
    "crossovers": ("Users seen in two variants", "With them, in their first variant"),
    "bots": ("Likely bots", "Without them"),
    "extremes": ("Extreme users", "Without them"),
    "unassigned": ("Ids with an outcome that were never assigned", "With them"),
    "missing_users": ("Users missing from the split", "If they did nothing"),
    "prediction": ("Users whose variants already differed at entry, by CUPED's prediction", "Without that prediction"),
    "passive": ("Days that are active only by events of unknown names", "If those are no visits"),
}
ROLES: tuple[Role, ...] = ("primary", "guardrail", "secondary")


class Data(Struct, frozen=True, kw_only=True):
    pass


class Ledger(Data, frozen=True):
    read: int
    used: int
    pre_period: int
    duplicate: int
    set_aside: dict[str, int]


class Problem(Data, frozen=True):
    file: str
    reason: str
    rows: int
    examples: list[str]


class InputFile(Data, frozen=True):
    name: str
    bytes: int | None
    rows: int


class Check(Data, frozen=True):
    name: str
    status: Status
    message: str
    p_value: float | None = None


class Variant(Data, frozen=True):
    """`units` counts the stores or households, where those were randomised."""

    name: str
    users: int
    units: int | None = None


class Effect(Data, frozen=True, kw_only=True):
    difference: float | None = None
    standard_error: float | None = None
    difference_interval: Interval | None = None
    lift: float | None = None
    lift_interval: Interval | None = None
    p_value: float | None = None
    adjusted_p_value: float | None = None
    method: str | None = None


class Cuped(Effect, frozen=True, kw_only=True):
    control_value: float
    value: float
    variance_removed: float


class Sequential(Effect, frozen=True, kw_only=True):
    nominal_alpha: float


class Reading(Effect, frozen=True, kw_only=True):
    """The estimate that the verdict rests on. Its two values are adjusted as its lift is.

    `confidence` is the level that its intervals would have as those of a single look.
    """

    significant: bool = False
    confidence: float | None = None
    control_value: float | None = None
    value: float | None = None


class Bayes(Data, frozen=True):
    """With a prior from past `experiments`, `lift` is the posterior mean, and `interval` its credible interval."""

    chance_to_beat_control: float
    expected_loss: float
    prior_sd: float
    experiments: int = 0
    lift: float | None = None
    interval: Interval | None = None


class Totals(Data, frozen=True):
    users: int
    numerator: float | None = None
    denominator: float | None = None


class MetricRow(Effect, frozen=True, kw_only=True):
    """The plain fixed-horizon numbers. `reading` repeats the estimate that the verdict rests on."""

    name: str
    variant: str
    control_value: float | None
    value: float | None
    control_totals: Totals
    totals: Totals
    reason: str | None = None
    cuped: Cuped | None = None
    sequential: Sequential | None = None
    bayes: Bayes | None = None
    reading: Reading = Reading()

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The control's and the variant's value that give the reading's lift."""
        return self.reading.control_value, self.reading.value


class Definition(Data, frozen=True):
    """A metric that `describes` the system is no goal, and is shown apart."""

    name: str
    label: str
    text: str
    unit: Unit
    good: Good
    role: Role
    numerator: str | None
    denominator: str | None
    sql: str
    winsorised: bool = False
    describes: bool = False


class Risk(Data, frozen=True):
    """`worst_lift` is the harmful end of a guardrail's interval. `reason` says why there is none, if there is none."""

    metric: str
    worst_lift: float | None
    margin: float
    reason: str | None


class Outlook(Data, frozen=True):
    """When a clear result is more likely than not, or the planned end if that is sooner. Null if that is too far off.

    `chance` is that of a clear result by then, or within half a year. `users_needed` is given where there is no date.
    """

    days_left: int | None
    date: str | None
    chance: float | None = None
    users_needed: int | None = None

    @property
    def is_hopeless(self) -> bool:
        return self.date is None and self.chance is not None and self.chance < UNLIKELY


class Decision(Data, frozen=True):
    """`risk` repeats the sentences of the `reason` that put the `risks` in words.

    A `beaten` variant may be shipped, but another that may is clearly better. With `step_in_reason`, the `reason` ends
    with the `next_step`. The `caveat` of a Ship names the guardrails that are too noisy to protect it. A variant
    whose primary metric is clearly better may still be `held_by` some metrics.
    """

    variant: str
    verdict: Verdict
    reason: str
    label: str = ""
    next_step: str = ""
    risks: list[Risk] = []
    outlook: Outlook | None = None
    risk: str = ""
    beaten: bool = False
    step_in_reason: bool = False
    caveat: str = ""
    held_by: list[str] = []

    def __post_init__(self) -> None:
        if not self.label:
            force_setattr(self, "label", self.verdict.replace("_", " ").capitalize())

    @property
    def further_step(self) -> str:
        """The next step, unless the reason already ends with it."""
        return "" if self.step_in_reason else self.next_step

    @property
    def is_worth_waiting_for(self) -> bool:
        return self.verdict == "keep_running" and not (self.outlook and self.outlook.is_hopeless)

    @property
    def grounds(self) -> str:
        """The reason without the risk."""
        return self.reason.removesuffix(self.risk).strip()

    def adding(self, *sentences: str) -> "Decision":
        """With these in its reason: after the grounds, which always come first, and before the risk."""
        return replace(self, reason=" ".join([self.grounds, *sentences, self.risk]).strip())


class Doubt(Data, frozen=True, kw_only=True):
    """Rows or users, counted by variant, that could be treated another way, and the `metric` that this moves most.

    It `matters` if that changes the label, and the `setting` then settles it. Doubts that do so only `together` share
    their other lift.
    """

    name: str
    variant: str
    counts: dict[str, int]
    metric: str
    lift: float | None
    other_lift: float | None
    errors_moved: float
    label: str
    other_label: str
    matters: bool
    setting: str
    together: bool = False


class SegmentEffect(Effect, frozen=True, kw_only=True):
    level: str
    control_users: int
    users: int
    control_value: float | None
    value: float | None
    reason: str | None


class Segment(Data, frozen=True):
    name: str
    metric: str
    variant: str
    levels: list[SegmentEffect]
    heterogeneity_p_value: float | None
    adjusted_p_value: float | None = None
    at_entry: bool = False


class Day(Data, frozen=True):
    """The cumulative keys are plain; the reading keys are the verdict's estimate from the days so far.

    The totals are those of the day alone.
    """

    day: str
    control_value: float | None
    value: float | None
    lift: float | None
    lift_interval: Interval | None
    cumulative_lift: float | None
    cumulative_interval: Interval | None
    reading_lift: float | None = None
    reading_interval: Interval | None = None
    control_totals: Totals | None = None
    totals: Totals | None = None

    @property
    def so_far(self) -> tuple[float | None, Interval | None]:
        """The reading's lift and interval."""
        return self.reading_lift, self.reading_interval


class Series(Data, frozen=True):
    """`by` is "day" for what happened on each day, and "entry" for the users who entered on it."""

    metric: str
    variant: str
    by: Literal["day", "entry"]
    days: list[Day]


class Curve(Data, frozen=True):
    name: str
    x: list[float | str]
    values: dict[str, list[float | None]]


class OfflineValue(Data, frozen=True):
    name: str
    variant: str
    value: float | None
    interval: Interval | None = None
    users: int | None = None


class OfflineRow(Effect, frozen=True, kw_only=True):
    """A row `from_log` scores the log's clicks. If it is `as_served` too, each model was scored on the impressions that
    it chose itself, which predicts nothing."""

    name: str
    variant: str
    control_value: float | None
    value: float | None
    good: Good = "up"
    from_log: bool = False
    as_served: bool = False


class CalibrationBand(Data, frozen=True):
    """A tenth of the impressions, by a model's score: their mean score, and the share that was clicked."""

    model: str
    predicted: float
    observed: float
    interval: Interval | None
    impressions: int


class ReplayCheck(Data, frozen=True, kw_only=True):
    """A variant's lift as replayed on the control's requests, and as measured. `p_value` tests their difference."""

    variant: str
    metric: str
    replayed_lift: float
    replayed_interval: Interval | None
    measured_lift: float
    measured_interval: Interval | None
    p_value: float
    agrees: bool


class GainGroup(Effect, frozen=True, kw_only=True):
    """Users with a like gain in an offline metric, which is `offline_gain` on average, and their online lift."""

    offline_gain: float
    users: int


class GainTest(Data, frozen=True, kw_only=True):
    """Whether users who gain more in the metric `offline` have a greater lift in `online`. `slope` is per unit of gain.

    Without `times_known`, the offline truth did not say that it dates from before the users' entry.
    """

    variant: str
    offline: str
    online: str
    groups: list[GainGroup]
    slope: float
    p_value: float
    finding: Literal["rises", "falls", "unclear"]
    times_known: bool


class Alignment(Data, frozen=True):
    variant: str
    offline: str
    online: str
    verdict: Literal["agree", "disagree", "inconclusive"]
    reason: str


class ErrorCorrelation(Data, frozen=True):
    """How the sampling errors of two metrics' readings move together, since the same users give both."""

    variant: str
    metrics: tuple[str, str]
    correlation: float


class Best(Data, frozen=True):
    """The `contenders` are the variants that no other clearly beats. If there is only one, it is `variant`."""

    variant: str | None
    contenders: list[str]


class PairComparison(Effect, frozen=True, kw_only=True):
    metric: str
    variant: str
    against: str
    significant: bool = False
    confidence: float | None = None


class Phase(Data, frozen=True):
    """`split` has the planned shares, or those that fit the log. Each of the `metrics` is tested as if on its own."""

    start: str
    users: int
    variants: list[Variant]
    split: dict[str, float]
    metrics: list[MetricRow]


class Trigger(Data, frozen=True):
    """`share` of the `assigned` users triggered. The rows of `overall` are of them all, from their assignment on."""

    share: float
    overall: list[MetricRow]
    assigned: list[Variant] = []


class Cell(Effect, frozen=True, kw_only=True):
    """The users who got these of two `changes`, against those who got neither."""

    changes: list[str]
    users: int
    value: float


class Contrast(Effect, frozen=True, kw_only=True):
    """Its lift is its difference as a share of the value with neither change."""

    name: str


class Factorial(Data, frozen=True, kw_only=True):
    """Two changes, of which `variant` has the first. `finding` is given if they clearly interact."""

    metric: str
    variant: str
    changes: tuple[str, str]
    cells: list[Cell]
    main_effects: list[Contrast]
    interaction: Contrast
    finding: str | None = None
    both_is_worse: bool = False


class Period(Effect, frozen=True, kw_only=True):
    """`launches_lift` sums the lifts of the launches whose tests were over by its start."""

    variant: str
    start: str
    end: str
    control_value: float | None
    value: float | None
    launches_lift: float | None = None


class Stretch(Effect, frozen=True, kw_only=True):
    """A metric in some of an experiment's days: a week alone or, `without_first_week`, all the later ones."""

    metric: str
    variant: str
    start: str
    end: str
    control_value: float | None
    value: float | None
    without_first_week: bool = False


class Launch(Data, frozen=True):
    experiment: str
    variant: str
    last_day: str | None
    lift: float
    lift_interval: Interval | None


class Holdout(Data, frozen=True, kw_only=True):
    metric: str
    periods: list[Period]
    launches: list[Launch] = []
    launches_lift: float | None = None
    launches_interval: Interval | None = None


class Level(Effect, frozen=True, kw_only=True):
    """The shares are of the metric's denominator. Intervals and adjusted p-values allow for the number of levels."""

    level: str
    control_value: float | None
    value: float | None
    contribution: float
    control_share: float | None = None
    share: float | None = None
    reason: str | None = None


class Breakdown(Data, frozen=True, kw_only=True):
    """The levels' contributions add up to `within`, and that and `mix` to the metric's plain difference."""

    name: str
    metric: str
    variant: str
    mix: float
    within: float
    levels: list[Level]
    of_item: bool = False
    mix_interval: Interval | None = None
    mix_p_value: float | None = None
    within_interval: Interval | None = None
    within_p_value: float | None = None
    heterogeneity_p_value: float | None = None


class Factor(Effect, frozen=True, kw_only=True):
    name: str
    label: str
    unit: Unit
    control_value: float | None
    value: float | None
    share: float | None = None


class Revenue(Data, frozen=True, kw_only=True):
    """The `factors` multiply to plain revenue per user, and each has a `share` of its `lift`.

    The `sources` are attributed, organic and total revenue per user. `new_share` is the change in the total, as a
    share of that in attributed revenue.
    """

    variant: str
    lift: float | None
    p_value: float | None
    factors: list[Factor]
    sources: list[Factor] = []
    new_share: float | None = None
    new_share_interval: Interval | None = None


class CreatorBand(Effect, frozen=True, kw_only=True):
    """The share of impressions that goes to the creators of one size. Its interval allows for the number of bands."""

    band: str
    variant: str
    control_value: float | None
    value: float | None


class Funnel(Data, frozen=True):
    """`steps` names the metrics that hold each step's rate, and `moved` those of them that clearly changed."""

    name: str
    variant: str
    steps: list[str]
    moved: list[str]


class Impact(Data, frozen=True, kw_only=True):
    """A year's gain in `quantity` (revenue, orders or clicks) at full rollout: `lift` times `baseline`."""

    metric: str
    variant: str
    quantity: str
    per_year: float
    interval: Interval | None
    lift: float
    baseline: float
    assumptions: str


FindingKind = Literal["harmed_segment", "reversal", "mix", "level", "funnel", "segment", "fading", "revenue"]


class Explanation(Data, frozen=True):
    """A sentence that a corrected test supports. A `caution` is in the verdict too. `metric` is its topic."""

    kind: FindingKind
    variant: str
    subject: str
    text: str
    adjusted_p_value: float
    caution: bool = False
    metric: str | None = None


class SliceRow(MetricRow, frozen=True, kw_only=True):
    """A metric in one level of each column `by` which a slice is grouped. The filter `where` selects that level."""

    by: dict[str, str] = {}
    where: str = ""


class Mix(Effect, frozen=True, kw_only=True):
    """The share of each variant's impressions that a level holds."""

    by: dict[str, str]
    variant: str
    control_value: float | None
    value: float | None


class Heterogeneity(Data, frozen=True):
    """The test that a metric has the same lift in all the levels."""

    metric: str
    variant: str
    p_value: float | None
    adjusted_p_value: float | None = None


class SliceResult(Data, frozen=True, kw_only=True):
    """The answer to a `question`. A variant is `judged` if it has a valid verdict, and no column is in doubt.

    A pinned question that cannot be answered has the `refusal`, and no rows.
    """

    format: int = FORMAT
    exploratory: bool = True
    experiment: str
    control: str
    question: FollowUp
    metrics: list[SliceRow] = []
    mix: list[Mix] = []
    heterogeneity: list[Heterogeneity] = []
    definitions: list[Definition] = []
    left_out: dict[str, str] = {}
    notices: list[str] = []
    judged: list[str] = []
    unit: str = "user"
    alpha: float = 0.05
    currency: str | None = None
    refusal: str | None = None

    def definition(self, metric: str) -> Definition:
        return next(entry for entry in self.definitions if entry.name == metric)


class Experiment(Data, frozen=True, kw_only=True):
    name: str
    control: str
    variants: list[Variant]
    metrics: list[MetricRow]
    checks: list[Check]
    decisions: list[Decision]
    offline: list[OfflineRow] = []
    primary: str | None = None
    method: str = ""
    running: bool = False
    first_day: str | None = None
    last_day: str | None = None
    excluded_users: dict[str, int] = {}
    definitions: list[Definition] = []
    left_out: dict[str, str] = {}
    segments: list[Segment] = []
    series: list[Series] = []
    curves: list[Curve] = []
    served: list[OfflineRow] = []
    alignment: list[Alignment] = []
    error_correlations: list[ErrorCorrelation] = []
    notices: list[str] = []
    rows_by_day: dict[str, int] = {}
    unit: str = "user"
    counted_by_phase: bool = False
    best: Best | None = None
    comparisons: list[PairComparison] = []
    phases: list[Phase] = []
    trigger: Trigger | None = None
    factorials: list[Factorial] = []
    holdout: Holdout | None = None
    findings: list[Explanation] = []
    breakdowns: list[Breakdown] = []
    revenue: list[Revenue] = []
    creators: list[CreatorBand] = []
    funnels: list[Funnel] = []
    impact: list[Impact] = []
    questions: list[Question] = []
    doubts: list[Doubt] = []
    stretches: list[Stretch] = []
    slices: list[SliceResult] = []
    models: dict[str, str] = {}
    calibration: list[CalibrationBand] = []
    replays: list[ReplayCheck] = []
    gain_tests: list[GainTest] = []

    @property
    def leading_metrics(self) -> list[str]:
        """Those whose days and segments are shown unasked: the ones that decide, or else the first."""
        deciding = [entry.name for role in ROLES[:2] for entry in self.definitions if entry.role == role]
        return deciding or [entry.name for entry in self.definitions if entry.numerator][:1]

    def definition(self, metric: str) -> Definition:
        return next(entry for entry in self.definitions if entry.name == metric)

    @property
    def invalid(self) -> bool:
        return any(decision.verdict == "invalid" for decision in self.decisions)

    def is_judged(self, variant: str) -> bool:
        return all(decision.verdict != "invalid" for decision in self.decisions if decision.variant == variant)

    def lead(self, variant: str) -> MetricRow | None:
        """The row of the primary metric, or else the first."""
        rows = [row for row in self.metrics if row.variant == variant]
        primary = [row for row in rows if row.name == self.primary]
        return next(iter(primary or rows), None)

    def gain(self, variant: str) -> float:
        """Its lift in the leading metric, signed so that more is better."""
        lead = self.lead(variant)
        if not lead:
            return 0.0
        change = lead.reading.difference if lead.reading.lift is None else lead.reading.lift
        return (change or 0) * (-1 if self.definition(lead.name).good == "down" else 1)

    @property
    def recommended(self) -> Decision | None:
        """Of the variants that may be shipped, and that no other such clearly beats, the one with the best lift."""
        launchable = [decision for decision in self.decisions if decision.verdict == "ship" and not decision.beaten]
        return max(launchable, key=lambda decision: self.gain(decision.variant), default=None)


class NotAnalysed(Data, frozen=True):
    """An experiment that has users, but nothing to compare."""

    name: str
    reason: str
    last_day: str | None


class Change(Data, frozen=True):
    """A variant's verdict and its lift in the leading metric, before and after. One that was absent has no label."""

    experiment: str
    variant: str
    label_before: str | None
    lift_before: float | None
    label: str | None
    lift: float | None


class Revision(Data, frozen=True):
    """A change, on a UTC `date`, to a week that had already been reported."""

    rows_before: int
    rows_after: int
    note: str
    date: str | None = None
    changes: list[Change] = []


class Amendment(Data, frozen=True):
    """A `setting` that was changed, on `date`, after results were seen. It may have `moved` no verdict or lift."""

    date: str
    setting: str
    before: str
    after: str
    moved: bool = True


class Record(Data, frozen=True, kw_only=True):
    """What the team wrote down about an experiment. `start` and `end` are those that it planned."""

    owner: str = ""
    hypothesis: str = ""
    description: str = ""
    links: list[str] = []
    tags: list[str] = []
    start: str | None = None
    end: str | None = None
    amendments: list[Amendment] = []


class Analysis(Data, frozen=True, kw_only=True):
    """The `planned` experiments have a section in the settings, and no rows."""

    format: int = FORMAT
    rows: Ledger
    experiments: list[Experiment]
    alpha: float = 0.05
    currency: str | None = None
    until: str | None = None
    problems: list[Problem] = []
    mappings: list[str] = []
    notices: list[str] = []
    offline_conventions: dict[str, str] = {}
    files: list[InputFile] = []
    settings: dict[str, Any] = {}
    revisions: list[Revision] = []
    version: str = ""
    command: str = ""
    not_analysed: list[NotAnalysed] = []
    warnings: list[str] = []
    choices: list[Choice] = []
    questions: list[Question] = []
    records: dict[str, Record] = {}
    planned: list[str] = []

    @property
    def names(self) -> list[str]:
        """Of the experiments that have rows."""
        return [*(experiment.name for experiment in self.experiments), *(entry.name for entry in self.not_analysed)]

    def record(self, name: str) -> Record:
        return self.records.get(name, Record())


class Candidate(Data, frozen=True, kw_only=True):
    """What a history predicts for a model's test. `size` is that of the test, as a multiple of the usual one."""

    variant: str
    online: str
    predictors: dict[str, float]
    predicted_lift: float
    interval: Interval
    chance_of_win: float
    users_needed: int | None
    size: float | None
    outside_range: list[str]
    passes: bool


class OfflineResult(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    metrics: list[OfflineValue]
    experiment: str | None = None
    control: str | None = None
    comparisons: list[OfflineRow] = []
    conventions: dict[str, str] = {}
    left_out: dict[str, str] = {}
    warnings: list[str] = []
    gate: list[Candidate] = []
    calibration: list[CalibrationBand] = []
    by_request: bool = False


OPTIONAL_PARTS = ("cuped", "sequential", "bayes")


def _metric_rows(plain: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Of an analysis, or of a slice."""
    if "exploratory" in plain:
        yield from plain["metrics"]
        return
    for experiment in plain["experiments"]:
        yield from experiment["metrics"]
        yield from (row for pinned in experiment.get("slices", ()) for row in pinned["metrics"])
        yield from (row for phase in experiment.get("phases", ()) for row in phase["metrics"])
        yield from (experiment.get("trigger") or {}).get("overall", ())


def to_json(data: Data) -> str:
    """Indented JSON that diffs well. msgspec writes a number that is not finite as null."""
    # Through its own type first, so that a whole number in a float's place is written as it will be read.
    plain = msgspec.to_builtins(msgspec.convert(msgspec.to_builtins(data), type(data)))
    if isinstance(data, Analysis | SliceResult):
        for row in _metric_rows(plain):
            row.update({part: row[part] or {} for part in OPTIONAL_PARTS})
    return msgspec.json.format(msgspec.json.encode(plain), indent=1).decode() + "\n"


def without_empty_parts(plain: dict[str, Any]) -> dict[str, Any]:
    """In JSON, a part that a metric's row lacks is an empty object."""
    for row in _metric_rows(plain):
        row.update({part: row.get(part) or None for part in OPTIONAL_PARTS})
    return plain


def read_analysis(path: Path) -> Analysis:
    try:
        plain = msgspec.json.decode(path.read_text("utf-8-sig"))
        check_format(path, plain["format"], FORMAT)
        migrate(plain)
        return msgspec.convert(without_empty_parts(plain), Analysis)
    except OSError as error:
        raise InputError(f"{path}: cannot read ({error.strerror}). Check the path.") from None
    except (msgspec.DecodeError, UnicodeError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"no key {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: not a whole abkit result ({cause}). Restore it, or write it again with abkit analyze --json."
        ) from None
