"""What one experiment says of an offline method: of its replay, and of each user's offline gain."""

import math
from collections.abc import Sequence
from dataclasses import asdict

from abkit.analysis.checks.status import FAIL_BELOW
from abkit.model.gains import Gains
from abkit.results.analysis import Experiment, GainGroup, GainTest, ReplayCheck
from abkit.results.findings import Replayed
from abkit.stats.compare import compare, critical_value, two_sided_p
from abkit.stats.counts import independence
from abkit.stats.heterogeneity import trend
from abkit.stats.ratio import ratio_estimate

# More users than this share may not have offline truth from after their entry.
MAX_LATE = 0.01


def replay_checks(
    experiment: Experiment, variant: str, replayed: Sequence[Replayed], alpha: float
) -> list[ReplayCheck]:
    """The two errors are taken as independent: a replay compares the control's clicks with each other.

    That of the measured lift comes from its interval, which allows for every look at the test.
    """
    readings = {row.name: row.reading for row in experiment.metrics if row.variant == variant}
    checks = []
    for row in replayed if experiment.is_judged(variant) else ():
        reading = readings.get(row.name)
        if not reading or reading.lift is None or not reading.lift_interval or row.standard_error is None:
            continue
        low, high = reading.lift_interval
        reach = high - reading.lift if row.lift > reading.lift else reading.lift - low
        error = math.hypot(reach / critical_value(alpha, math.inf), row.standard_error)
        p_value = two_sided_p((row.lift - reading.lift) / (error or 1), math.inf)
        checks.append(
            ReplayCheck(
                variant=variant,
                metric=row.name,
                replayed_lift=row.lift,
                replayed_interval=row.lift_interval,
                measured_lift=reading.lift,
                measured_interval=reading.lift_interval,
                p_value=p_value,
                agrees=p_value > alpha / len(replayed),
            )
        )
    return checks


def leak_in(gains: Gains) -> str | None:
    """Why the offline truth cannot be from before the users' entry, if that shows."""
    users = sum(band.users.total() for band in gains.bands)
    if gains.late > MAX_LATE * users > 0:
        return f"the offline truth of {gains.late:,} users is from after their entry"
    variants = sorted({variant for band in gains.bands for variant in band.users})
    counts = [[band.users[variant] for variant in variants] for band in gains.bands]
    p_value = independence(counts) if len(variants) > 1 else None
    if p_value is not None and p_value < FAIL_BELOW:
        return "the variants differ in their users' offline gains, so those seem to come from the experiment itself"
    return None


def gain_test(experiment: Experiment, variant: str, offline: str, gains: Gains, alpha: float) -> GainTest | None:
    """On the primary metric. None with too few users."""
    assert experiment.primary
    groups, pairs = [], []
    for band in gains.bands:
        cells = band.moments.get(experiment.control), band.moments.get(variant)
        control, treated = (ratio_estimate(cell) if cell else None for cell in cells)
        if control and treated:
            pairs.append((control, treated))
            effect = asdict(compare(control, treated, alpha))
            groups.append(GainGroup(offline_gain=band.gain, users=band.users.total(), **effect))
    if not (tested := trend([group.offline_gain for group in groups], pairs)):
        return None
    slope, p_value = tested
    sign = -1 if experiment.definition(experiment.primary).good == "down" else 1
    return GainTest(
        variant=variant,
        offline=offline,
        online=experiment.primary,
        groups=groups,
        slope=slope,
        p_value=p_value,
        finding="unclear" if p_value > alpha else "rises" if sign * slope > 0 else "falls",
        times_known=gains.timed >= sum(group.users for group in groups) / 2,
    )
