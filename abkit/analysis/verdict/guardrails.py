"""What each guardrail shows, and the risk that it leaves."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtr, ndtri

from abkit.analysis.effects.readings import direction
from abkit.errors import listing
from abkit.model.labels import label_of
from abkit.model.roles import Roles
from abkit.results.analysis import Definition, MetricRow, Risk

# A guardrail with no margin is there to notice a loss of this size.
LARGE_LOSS = 0.2
# It holds a launch at a one-sided p-value: at most the first number, and at most an equal share of the second.
# A precise one notices such a loss at a strict level too, and leaves the false holds to the noisy ones. No level is
# widened for reruns: that would make the guardrail easier to pass.
PRECISE_LEVELS, NOISY_LEVELS = (0.025, 0.075), (0.1, 0.16)
# At the strict level, a guardrail with this standard error of its lift notices a large loss 19 times in 20.
PRECISE_ERROR = 0.055
# One that would notice it less often than this is called too noisy.
POWER = 0.8

NOT_GIVEN = "The log does not give it."

State = Literal["passed", "inside margin", "clear harm", "sign of harm", "margin open", "not measured"]


@dataclass(frozen=True)
class Guardrail:
    label: str
    state: State
    risk: Risk
    row: MetricRow | None = None
    sign: int = 1
    level: float = 0.0

    @property
    def is_blind(self) -> bool:
        """Whether it could well miss a large loss. A margin, or an interval that rules the loss out, protects."""
        worst = self.risk.worst_lift
        if not self.row or self.row.p_value is None or self.risk.margin:
            return False
        if worst is not None and self.sign * worst > -LARGE_LOSS:
            return False
        return bool(ndtr(LARGE_LOSS / lift_error(self.row) + ndtri(self.level)) < POWER)


def lift_error(row: MetricRow) -> float:
    """The standard error of a row's lift, near a lift of zero."""
    reading = row.reading
    return (
        reading.standard_error / abs(reading.control_value)
        if reading.standard_error and reading.control_value
        else math.inf
    )


def judge_guardrails(
    roles: Roles, rows: Mapping[str, MetricRow], metrics: Mapping[str, Definition], left_out: Mapping[str, str]
) -> list[Guardrail]:
    tested = [rows[name] for name in roles.margins if name in rows and rows[name].p_value is not None]
    # One that has clearly improved cannot raise a false alarm, and so takes no share.
    in_doubt = [row for row in tested if direction(row, metrics[row.name].good) <= 0]
    sharing = Counter(_levels(row) for row in in_doubt)

    def level(row: MetricRow) -> float:
        most, shared = _levels(row)
        return min(most, shared / max(sharing[most, shared], 1))

    return [
        _judge(rows[name], metrics[name], margin, level(rows[name]))
        if name in rows
        else Guardrail(label_of(name), "not measured", Risk(name, None, margin, left_out.get(name, NOT_GIVEN)))
        for name, margin in roles.margins.items()
    ]


def _levels(row: MetricRow) -> tuple[float, float]:
    return PRECISE_LEVELS if lift_error(row) <= PRECISE_ERROR else NOISY_LEVELS


def _one_look_p(row: MetricRow) -> float | None:
    """With no price for reruns, but with the reading's error, which is the larger one where variance was borrowed."""
    effect = row.cuped or row
    if not effect.p_value or not effect.standard_error or not row.reading.standard_error:
        return effect.p_value
    statistic = ndtri(effect.p_value / 2) * effect.standard_error / row.reading.standard_error
    return float(2 * ndtr(statistic))


def _judge(row: MetricRow, metric: Definition, margin: float, level: float) -> Guardrail:
    sign = -1 if metric.good == "down" else 1
    bounds = row.reading.lift_interval
    worst = bounds[0 if sign > 0 else 1] if bounds else None
    reason = None if bounds else row.reason or "The control's value is too uncertain for the lift to have bounds."
    p_value = _one_look_p(row)
    clear = direction(row, metric.good)
    state: State
    if p_value is None:
        # With no crash in either variant there is nothing to test, and nothing to hold a launch for.
        state = "passed" if row.difference == 0 and not margin else "not measured"
    elif margin and worst is not None and sign * worst > -margin:
        state = "inside margin" if clear < 0 else "passed"
    elif clear < 0:
        state = "clear harm"
    elif margin and not clear:
        state = "margin open"
    else:
        is_worse = sign * (row.reading.difference or 0) < 0
        state = "sign of harm" if is_worse and p_value / 2 <= level else "passed"
    return Guardrail(metric.label, state, Risk(row.name, worst, margin, reason), row, sign, level)


def risk_sentences(guardrails: Sequence[Guardrail]) -> list[str]:
    worst = {
        guardrail.label: (guardrail.sign, guardrail.risk.worst_lift)
        for guardrail in guardrails
        if guardrail.risk.worst_lift is not None
    }
    gains = {label: sign * lift for label, (sign, lift) in worst.items()}
    losses = [
        f"{label} {'down' if sign > 0 else 'up'} {abs(lift):.1%}"
        for label, (sign, lift) in sorted(worst.items(), key=lambda item: gains[item[0]])
        if gains[label] < 0
    ]
    groups = {
        "In the worst case": losses,
        "Clearly no worse": [label for label, gain in gains.items() if gain >= 0],
        "Too noisy to rule out any loss": [
            guardrail.label
            for guardrail in guardrails
            if guardrail.label not in worst and guardrail.state != "not measured"
        ],
        "Not measured": [guardrail.label for guardrail in guardrails if guardrail.state == "not measured"],
    }
    return [f"{title}: {listing(names, 200)}." for title, names in groups.items() if names]
