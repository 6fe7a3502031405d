"""What the commands other than analyze and offline return, as plain data. Keys may be added, never renamed."""

from typing import Literal

from abkit.results.analysis import FORMAT, Data, Interval, Ledger, Unit


class Point(Data, frozen=True):
    experiment: str
    variant: str
    offline_lift: float
    offline_error: float | None
    online_lift: float
    online_error: float | None
    conclusive: bool = False


class Prediction(Data, frozen=True):
    offline_lift: float
    online_lift: float
    interval: Interval


class Threshold(Data, frozen=True):
    """What testing only the variants that gain at least this much offline would have done."""

    offline_gain: float
    tests_saved: int
    winners_blocked: int
    chosen: bool = False


class Drift(Data, frozen=True):
    """The online lift that went with an offline lift of 1, in the earlier and the later half of the experiments."""

    earlier_slope: float
    later_slope: float
    p_value: float


class Combination(Data, frozen=True, kw_only=True):
    """The predicted lift is `intercept` plus each weight times its metric's lift.

    The errors are root mean squares on experiments that were left out, and include the online results' own noise.
    If it is recommended, `line` turns that sum into the true lift, and `ranges` has each metric's lifts so far.
    """

    online: str
    kind: str
    experiments: int
    intercept: float
    weights: dict[str, float]
    held_out_error: float
    best_single: str
    best_single_error: float
    no_metric_error: float
    p_value: float
    recommended: bool
    line: list[Prediction] = []
    ranges: dict[str, Interval] = {}


class Pair(Data, frozen=True, kw_only=True):
    """For a proxy, `offline` names the short-term online metric.

    `expected_sign` is that of the correlation if the two improve together, and 0 if a good direction is unknown.
    `line` has predictions at five even steps across the history's range. With `across_arms`, the correlations are
    those of one experiment's arms, with its control.
    """

    offline: str
    online: str
    experiments: int
    variants: int
    agree: int
    disagree: int
    inconclusive: int
    sign_agreement: float | None
    sign_agreement_interval: Interval | None
    launched: int
    launched_losers: int
    blocked: int
    blocked_winners: int
    pearson: float | None = None
    spearman: float | None = None
    kendall: float | None = None
    corrected_correlation: float | None = None
    corrected_interval: Interval | None = None
    ceiling: float | None = None
    experiments_needed: int
    predictions: list[Prediction] = []
    held_out_coverage: float | None = None
    held_out_error: float | None = None
    rank: int | None = None
    notes: list[str] = []
    points: list[Point] = []
    disagreements: list[Point] = []
    expected_sign: int = 1
    winners: int = 0
    thresholds: list[Threshold] = []
    drift: Drift | None = None
    more_experiments: int | None = None
    line: list[Prediction] = []
    across_arms: bool = False

    @property
    def predicts(self) -> bool:
        return bool(self.corrected_interval and min(self.expected_sign * end for end in self.corrected_interval) > 0)


class Agreement(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    pairs: list[Pair]
    proxies: list[Pair]
    notes: list[str]
    combinations: list[Combination] = []
    primary: str | None = None


class PastEffect(Data, frozen=True, kw_only=True):
    """`power` is the test's for the usual gain. It was `too_small` if that is under half, and its result unclear.

    If it is only `assumed` to be `shipped`, it would have been.
    """

    experiment: str
    variant: str
    metric: str
    lift: float
    lift_interval: Interval | None
    shrunk_lift: float | None
    shrunk_interval: Interval | None
    won: bool
    shipped: bool
    chance_of_gain: float | None = None
    power: float | None = None
    too_small: bool = False
    assumed: bool = False


class PastMetric(Data, frozen=True, kw_only=True):
    """`win_rate` is a share of the `variants`. `true_lifts` has the 5th, 25th, 50th, 75th and 95th percentile.

    `size` is the multiple of the usual test that has 80% power for the `usual_gain`. Those are null unless the history
    `shows_effects` beyond chance. `tested` counts the variants with an error or a finding.

    One set of variants is `shipped` in every metric, less those that are `shipped_without_it`. Of these, the `assumed`
    ones only would have been. `shipped_lift` is null where the lifts cannot be added up.
    """

    name: str
    experiments: int
    variants: int
    wins: int
    win_rate: float
    shipped: int
    shipped_lift: float | None
    true_lift_mean: float | None = None
    true_lift_sd: float | None = None
    true_lifts: list[float] = []
    false_win_share: float | None = None
    shipped_shrunk_lift: float | None = None
    shipped_shrunk_interval: Interval | None = None
    usual_gain: float | None = None
    size: float | None = None
    users_needed: int | None = None
    days_needed: int | None = None
    too_small: int = 0
    tested: int = 0
    shows_effects: bool | None = None
    real_wins: float | None = None
    assumed: int = 0
    shipped_without_it: int = 0
    shipped_median_lift: float | None = None


class Meta(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    metrics: list[PastMetric]
    effects: list[PastEffect]
    notes: list[str]


class PolicyValue(Data, frozen=True):
    name: str
    value: float | None
    standard_error: float | None
    interval: Interval | None


class Counterfactual(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    rows: Ledger
    impressions: int
    estimates: list[PolicyValue]
    effective_sample_size: float
    largest_weight: float
    mean_weight: float
    clip: float
    warnings: list[str]


class Replayed(Data, frozen=True, kw_only=True):
    """What a candidate `model` would make of a metric. `control_value` is the one that was logged."""

    name: str
    model: str
    control_value: float
    value: float
    lift: float
    lift_interval: Interval | None
    standard_error: float | None = None
    p_value: float | None = None
    label: str = ""
    unit: Unit = "rate"


class ReplayedModel(Data, frozen=True):
    """It `passes` with a clear gain in the primary metric and no clear loss. With a `refusal`, it has no metrics."""

    model: str
    overlap: float
    passes: bool = False
    refusal: str | None = None


class ReplayResult(Data, frozen=True, kw_only=True):
    """`examination` is each position's attention, against the first. `overlap` is the least of those that are replayed.

    `baseline` is the variant whose requests were replayed, if the log has several.
    """

    format: int = FORMAT
    examination: list[float]
    overlap: float | None
    metrics: list[Replayed]
    candidates: list[ReplayedModel] = []
    examination_intervals: list[Interval] = []
    examination_source: Literal["set", "random", "scores", "rankers"] = "set"
    primary: str = "ctr"
    baseline: str | None = None
    impressions: int = 0
    rows: Ledger | None = None
    warnings: list[str] = []


class Interleaving(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    rows: Ledger
    control: str
    variant: str
    wins: int
    losses: int
    ties: int
    preference: float | None
    interval: Interval | None
    p_value: float | None
    warnings: list[str]


class Plan(Data, frozen=True, kw_only=True):
    """`users` counts all who are assigned, in all variants, and `units` their clusters. With a `margin`, `lift` is the
    true lift at which a loss of that size is ruled out.

    The keys that begin with cuped_ hold what CUPED makes of the same question.
    """

    format: int = FORMAT
    metric: str | None
    baseline: float
    standard_deviation: float
    alpha: float
    power: float
    lift: float
    users: int
    days: int | None
    variance_removed: float | None
    cuped_lift: float | None
    cuped_users: int | None
    cuped_days: int | None
    variants: int = 2
    # The looks that the test pays for, and the level that they leave for each treatment's last one.
    looks: str = "once"
    last_alpha: float = 0.05
    margin: float | None = None
    trigger_share: float | None = None
    units: int | None = None
    # With a history: the median true gain, and the chance that a test of this size ends in a clear win.
    usual_gain: float | None = None
    chance_of_win: float | None = None
    notes: list[str] = []


class Rate(Data, frozen=True):
    """`tests` is below the number of splits where some of them leave the metric undefined."""

    name: str
    tests: int
    false_positive_rate: float | None
    interval: Interval | None
    cuped_false_positive_rate: float | None
    too_high: bool


class Calibration(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    experiment: str
    control: str
    users: int
    splits: int
    alpha: float
    metrics: list[Rate]
    left_out: dict[str, str]
