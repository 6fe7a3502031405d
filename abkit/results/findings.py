"""What the commands other than analyze and offline return, as plain data. Keys may be added, never renamed."""

from abkit.results.analysis import FORMAT, Data, Interval, Ledger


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


class Pair(Data, frozen=True, kw_only=True):
    """For a proxy, `offline` names the short-term online metric.

    `expected_sign` is that of the correlation if the two improve together, and 0 if a good direction is unknown.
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


class Agreement(Data, frozen=True, kw_only=True):
    format: int = FORMAT
    pairs: list[Pair]
    proxies: list[Pair]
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
    margin: float | None = None
    trigger_share: float | None = None
    units: int | None = None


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
