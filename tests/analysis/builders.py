"""Summaries and rows from a few numbers."""

from collections import Counter
from dataclasses import replace

import numpy as np

from abkit.analysis.effects.readings import metric_rows
from abkit.analysis.verdict.rules import Evidence
from abkit.clock import DAY
from abkit.model.design import Design
from abkit.model.metric import Fact, Metric, Term
from abkit.model.moments import Moments
from abkit.model.roles import Roles
from abkit.model.summary import ALL, Diagnostics, Summary
from abkit.results.analysis import Definition

USERS = 10_000


def metric(name, **fields):
    return Metric(name, name, numerator=Term(name, Fact(name, "actions")), **fields)


def cell(mean, users=USERS):
    """The moments of a mean whose standard error is 1."""
    return Moments(users, users, users * np.array([mean, 1.0]), np.diag([float(users), 0]))


def summary(means, good="up", margin=0.0, users=None, **design):
    """`means` gives each metric's mean by variant. A mean's standard error is 1, and the first metric decides."""
    variants = tuple(next(iter(means.values())))
    metrics = tuple(metric(name, good=good) for name in means)
    cells = {(name, ALL, variant): cell(means[name][variant]) for name in means for variant in variants}
    entered = {0: Counter(users or dict.fromkeys(variants, USERS))}
    primary, *guardrails = means
    roles = Roles(primary, dict.fromkeys(guardrails, margin))
    return Summary(
        Design("test", variants, **{"per_user": True} | design), metrics, roles, cells, Diagnostics(entered, entered)
    )


def against_100(*, good="up", margin=0.0, **means):
    """Each metric's mean in the variant b. It is 100 in the control a, so a difference of 2.8 is just significant."""
    return summary({name: {"a": 100, "b": mean} for name, mean in means.items()}, good, margin)


def with_diagnostics(experiment, **fields):
    return replace(experiment, diagnostics=replace(experiment.diagnostics, **fields))


def with_design(experiment, **fields):
    return replace(experiment, design=replace(experiment.design, **fields))


def with_periods(experiment, part, early, late):
    """The variant's means of the primary metric in two periods, where the control has 100 in both."""
    covariance = np.diag([float(USERS), 0, USERS, 0])
    cells = {
        (experiment.roles.primary, part, variant): Moments(USERS, USERS, USERS * np.array(means, float), covariance)
        for variant, means in {"a": [100, 1, 100, 1], "b": [early, 1, late, 1]}.items()
    }
    return replace(experiment, cells=experiment.cells | cells)


def entering(experiment, days, **design):
    """As an event log that ends with the last of `days`, each of which has the new users of every variant."""
    variants = experiment.design.variants
    entered = {day: Counter(dict(zip(variants, users, strict=True))) for day, users in enumerate(days)}
    experiment = with_design(experiment, timed=True, per_user=False, log_end_us=len(days) * DAY - 1, **design)
    return with_diagnostics(experiment, users_by_day=entered, units_by_day=entered)


def rows_of(experiment, variant="b"):
    return {row.name: row for row in metric_rows(experiment) if row.variant == variant}


def evidence_of(experiment, **fields):
    definitions = {
        m.name: Definition(m.name, m.label, "", m.unit, m.good, experiment.roles.of(m.name), None, None, "")
        for m in experiment.metrics
    }
    return Evidence(**{"roles": experiment.roles, "metrics": definitions} | fields)
