"""Whether the plays have the seconds and durations that the watch metrics read, logged alike in every variant."""

from collections.abc import Mapping, Sequence

from abkit.errors import listing
from abkit.model.metric import WATCH_TIME
from abkit.model.summary import Heartbeats, Summary
from abkit.results.analysis import Check, MetricRow

# A share of plays with no value is worth a warning from the first number. A gap between variants as large as the
# second, and as so many standard errors, biases a lift.
NOTABLE, BIASING, ERRORS = 0.01, 0.02, 4
# A player sends no row at the end of a play if fewer plays than this have a short one. If it does, over half have.
FEW_SHORT_ENDS = 0.2


def play_values(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """A play with no value adds no seconds, and is no long play, so more of them in one variant look like a loss."""
    plays = summary.diagnostics.plays
    if not plays or not summary.metric(WATCH_TIME):
        return None
    counts = {variant: plays[variant].total for variant in summary.design.variants if variant in plays}
    lacking = {"seconds": ("no time watched", {variant: plays[variant].untimed for variant in counts})}
    if summary.total("watch_pct"):
        lacking["watch_pct"] = "no duration or share watched", {v: plays[v].unmeasured for v in counts}
    deciding = _deciding_needs(summary)
    said, is_biased = [], False
    for need, (what, blank) in lacking.items():
        if any(blank[variant] > NOTABLE * count for variant, count in counts.items()):
            shares = listing(f"{blank[variant] / count:.1%} in {variant}" for variant, count in counts.items())
            said.append(f"Some plays have {what}: {shares}.")
            is_biased |= need in deciding and _differ(blank, counts)
    if not said:
        return Check("play_values", "pass", "Nearly all plays have their time watched.")
    effect = "That biases a metric that decides." if is_biased else "They add nothing to the metrics that read it."
    return Check("play_values", "fail" if is_biased else "warn", " ".join([*said, effect]))


def _differ(blank: Mapping[str, int], counts: Mapping[str, int]) -> bool:
    shares = sorted((blank[variant] / count, count) for variant, count in counts.items())
    (low, low_count), (high, high_count) = shares[0], shares[-1]
    pooled = sum(blank.values()) / sum(counts.values())
    error = (pooled * (1 - pooled) * (1 / low_count + 1 / high_count)) ** 0.5
    return bool(high - low > max(BIASING, ERRORS * error))


def _deciding_needs(summary: Summary) -> set[str]:
    return {need for metric in summary.roles.deciding(summary.metrics) for need in metric.needs}


def heartbeats(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """A play with no last row loses half a beat, and a jump that is a seek gains its length. Variants may differ."""
    beats = {
        v: summary.diagnostics.heartbeats[v] for v in summary.design.variants if v in summary.diagnostics.heartbeats
    }
    if len(beats) < 2:
        return None
    lost = {variant: _lost_ends(each) for variant, each in beats.items()}
    jumps = {variant: each.jumps for variant, each in beats.items()}
    faults = {
        "Plays end with no last row, so each loses about {}.": (lost, NOTABLE),
        "The timestamps cannot tell seeks from lost rows, and the mean play jumps ahead by {}.": (jumps, BIASING),
    }
    usual = min(each.seconds for each in beats.values())
    said = [
        text.format(listing(f"{amount:.1f} s in {variant}" for variant, amount in seconds.items()))
        for text, (seconds, limit) in faults.items()
        if max(seconds.values()) - min(seconds.values()) > limit * usual
    ]
    if not said:
        return Check("heartbeats", "pass", "The variants' players report plays alike.")
    is_biased = not _deciding_needs(summary).isdisjoint({"seconds", "watch_pct"})
    return Check("heartbeats", "fail" if is_biased else "warn", " ".join([*said, "That biases the watch metrics."]))


def _lost_ends(beats: Heartbeats) -> float:
    return beats.beat / 2 if beats.short_ends < FEW_SHORT_ENDS else 0
