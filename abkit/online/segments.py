"""Effects within segments of users."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from abkit.engine.moments import Cell, query_moments
from abkit.errors import InputError
from abkit.online.effects import plain_fields, why_undefined
from abkit.online.measure import arm_of
from abkit.online.metric import Metric
from abkit.online.segment_columns import candidate_segments, segment_column
from abkit.online.trial import Trial
from abkit.quoting import identifier
from abkit.results.analysis import Segment, SegmentEffect
from abkit.stats.heterogeneity import heterogeneity
from abkit.stats.moments import Moments
from abkit.stats.multiple import benjamini_hochberg, holm

MAX_VALUES = 200
MAX_VALUES_UNASKED = 20
# A column describes users if it changes for at most this share of them.
MAX_VARYING = 0.01
NO_VALUE = "(none)"


@dataclass(frozen=True)
class Segmentation:
    """Users by segment, value and variant; and the columns that are not used as segments, with the reason.

    The columns in `varying` change within users. Their value at entry still serves to check the split.
    """

    users: dict[str, dict[str, Counter[str]]]
    passed_over: dict[str, str]
    varying: set[str]


def _level(name: str) -> str:
    return f"coalesce({segment_column(name)}, '{NO_VALUE}')"


def find_segments(trial: Trial) -> Segmentation:
    asked = trial.config.users.segments is not None
    limit = MAX_VALUES if asked else MAX_VALUES_UNASKED
    found = Segmentation({}, {}, set())
    for name in candidate_segments(trial.log, trial.config):
        rows = trial.engine.rows(f"""
            SELECT {_level(name)}, variant, count(*), count(CASE WHEN {identifier(f"varies_{name}")} THEN 1 END)
            FROM user_facts WHERE {trial.own} GROUP BY 1, 2 LIMIT {(limit + 1) * len(trial.users) + 1}
        """)
        levels: dict[str, Counter[str]] = defaultdict(Counter)
        for level, variant, users, _ in sorted(rows):
            levels[level][variant] = users
        if len(levels.keys() - {NO_VALUE}) > limit:
            if asked:
                raise InputError(f"abkit.toml: the segment {name} has over {limit} values. Group them, or remove it.")
            found.passed_over[name] = f"over {limit} values"
        elif not asked and (reason := _unfit(trial, levels)):
            found.passed_over[name] = reason
        else:
            found.users[name] = dict(levels)
            if sum(row[3] for row in rows) > (0 if asked else MAX_VARYING * sum(trial.users.values())):
                found.varying.add(name)
                if not asked:
                    found.passed_over[name] = "it changes within users"
    return found


def _unfit(trial: Trial, levels: dict[str, Counter[str]]) -> str | None:
    users = sum(trial.users.values())
    known = [counts for level, counts in levels.items() if level != NO_VALUE]
    if len(known) < 2:
        return "one value"
    if sum(counts.total() for counts in known) < users / 2:
        return "most users have no value"
    if all(len(counts) == 1 for counts in known) and users >= 10 * len(known):
        return "it mirrors the variant"
    return None


def compare_levels(
    trial: Trial, metric: Metric, cells: dict[Cell, Moments], levels: Sequence[str], variant: str
) -> tuple[list[SegmentEffect], float | None]:
    """The effect in each level, and the p-value that they are all the same."""
    effects, pairs = [], []
    for level in levels:
        binary = metric.binary and not trial.population.clustered
        control, arm = (arm_of(cells.get((name, level)), binary, metric.signed) for name in (trial.control, variant))
        fields = plain_fields(control, arm, trial.alpha)
        users: dict[str, Any] = {"control_users": control.totals.users, "users": arm.totals.users}
        reason = (
            why_undefined(control, arm, fields) if all(users.values()) else "A variant has no user in this segment."
        )
        effects.append(SegmentEffect(level=level, reason=reason, **users, **fields))
        if control.estimate and arm.estimate:
            pairs.append((control.estimate, arm.estimate))
    return effects, heterogeneity(pairs)


def segment_effects(trial: Trial, metrics: Sequence[Metric], segmentation: Segmentation) -> list[Segment]:
    """Levels form one Benjamini-Hochberg family, and the heterogeneity tests one Holm family."""
    segments = []
    for name, levels in segmentation.users.items():
        if name in segmentation.passed_over:
            continue
        found = query_moments(trial.engine, trial.population, {m.name: m.variables() for m in metrics}, _level(name))
        segments += [
            Segment(
                name,
                metric.name,
                variant,
                *compare_levels(trial, metric, found[metric.name], list(levels), variant),
                at_entry=name in segmentation.varying,
            )
            for metric in metrics
            for variant in trial.treatments
        ]
    adjusted = iter(benjamini_hochberg([level.p_value for segment in segments for level in segment.levels]))
    return [
        replace(
            segment, adjusted_p_value=p, levels=[replace(x, adjusted_p_value=next(adjusted)) for x in segment.levels]
        )
        for segment, p in zip(segments, holm([segment.heterogeneity_p_value for segment in segments]), strict=True)
    ]
