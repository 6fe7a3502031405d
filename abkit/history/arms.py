"""Judge an offline metric across the arms of one experiment, where there are too few experiments to do better."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from abkit.history.lifts import Arm, Lift
from abkit.model.moments import Vector
from abkit.stats.agreement import Effects

# With the control.
MIN_ARMS = 5


def widest_experiment(arms: Sequence[Arm]) -> str | None:
    """The one with the most arms, if it has enough."""
    [(name, treatments)] = Counter(name for name, _ in arms).most_common(1)
    return name if treatments + 1 >= MIN_ARMS else None


def across_arms(xs: Mapping[Arm, Lift], ys: Mapping[Arm, Lift], arms: Sequence[Arm]) -> Effects:
    """The control is one more point, with lifts of zero.

    Its error moves all the other lifts alike, which changes no correlation. So each point has only its own error, and
    the points are independent.
    """
    x, x_error = _own_errors([xs[arm] for arm in arms])
    y, y_error = _own_errors([ys[arm] for arm in arms])
    return Effects(np.arange(len(x)), x, y, x_error, y_error, np.zeros(len(x)))


def _own_errors(lifts: Sequence[Lift]) -> tuple[Vector, Vector]:
    variances = np.array([(lift.error or 0) ** 2 for lift in lifts])
    of_control = variances * [lift.control_share for lift in lifts]
    return np.array([0, *(lift.value for lift in lifts)]), np.r_[np.median(of_control), variances - of_control]
