"""The trade between missed harm and held winners, from the moments of simulated users."""

import numpy as np

from abkit.analysis.effects.estimates import arm_of
from abkit.analysis.effects.readings import metric_row
from abkit.analysis.effects.stopping import Stopping
from abkit.analysis.verdict.guardrails import judge_guardrails
from abkit.config.settings import Statistics
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.model.roles import Roles
from abkit.results.analysis import Definition

NAMES = ("conversion", "revenue", "retention")
# The users, and the true losses in conversion and in retention.
CASES = [
    (users, *losses) for users in (10_000, 100_000) for losses in ((0, 0), (0.2, 0), (0.1, 0), (0, 0.1), (0, 0.03))
]


def variant(rng, users, conversion_loss, retention_loss):
    bought = rng.random(users) < 0.05 * (1 - conversion_loss)
    values = bought, bought * rng.lognormal(3, 0.6, users), rng.random(users) < 0.28 * (1 - retention_loss)
    return [arm_of(Moments.of(np.c_[value, np.ones(users)])) for value in values]


def held(users, conversion_loss, retention_loss, runs):
    """The shares of launches that are held by abkit's rule, and by an equal share of one in five for each guardrail."""
    rng, half = np.random.default_rng(users), users // 2
    stopping = Stopping([{"a": half, "b": half}], running=True)
    definitions = {name: Definition(name, name, "", "rate", "up", "guardrail", None, None, "") for name in NAMES}
    ours = equal = 0
    for _ in range(runs):
        pairs = zip(variant(rng, half, 0, 0), variant(rng, half, conversion_loss, retention_loss), strict=True)
        rows = {
            name: metric_row(Metric(name), pair, ("a", "b"), "guardrail", stopping, Statistics())
            for name, pair in zip(NAMES, pairs, strict=True)
        }
        guardrails = judge_guardrails(Roles(None, dict.fromkeys(NAMES, 0)), rows, definitions, {})
        ours += any(guardrail.state != "passed" for guardrail in guardrails)
        equal += any(row.difference < 0 and row.p_value / 2 <= 0.2 / len(NAMES) for row in rows.values())
    return ours / runs, equal / runs
