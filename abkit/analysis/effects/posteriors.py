"""The Bayesian view of a lift, under the default prior or under one from past experiments."""

import math

import numpy as np

from abkit.analysis.effects.estimates import Arm
from abkit.config.settings import Statistics
from abkit.model.metric import Metric
from abkit.model.prior import Belief
from abkit.results.analysis import Bayes
from abkit.stats import bayes, beliefs
from abkit.stats.compare import lift_variance


def belief_after(prior: Belief, lift: float, variance: float) -> Belief:
    """`lift` must be above -1."""
    return beliefs.updated(prior, math.log1p(lift), variance / (1 + lift) ** 2)


def bayes_of(control: Arm, arm: Arm, metric: Metric, statistics: Statistics, prior: Belief | None) -> Bayes | None:
    if not control.estimate or not arm.estimate or control.estimate.value <= 0:
        return None
    lift = arm.estimate.value / control.estimate.value - 1
    if not (variance := lift_variance(control.estimate, arm.estimate)):
        return None
    if not prior or lift <= -1:
        mean, sd = bayes.posterior(lift, variance, statistics.prior_sd)
        return Bayes(*bayes.chance_and_loss(metric.sign * mean, sd), statistics.prior_sd)
    belief = belief_after(prior, lift, variance)
    chance_of_fall = float(beliefs.below(belief, 0.0))
    tail = statistics.alpha / 2
    return Bayes(
        chance_to_beat_control=1 - chance_of_fall if metric.sign > 0 else chance_of_fall,
        expected_loss=beliefs.expected_loss(belief, metric.sign),
        prior_sd=float(np.sqrt(prior.weights @ prior.variances)),
        experiments=prior.experiments,
        lift=float(beliefs.moments(belief)[0]),
        interval=(float(beliefs.quantile(belief, tail)), float(beliefs.quantile(belief, 1 - tail))),
    )
