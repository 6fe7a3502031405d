"""Quantile metrics, with the user as the unit."""

from abkit.engine.moments import Population, query_moments
from abkit.online.measure import Arm, Measured
from abkit.online.metric import Metric, Quantile
from abkit.online.trial import Trial
from abkit.quoting import case, literal
from abkit.results.analysis import Totals
from abkit.stats.compare import critical_value
from abkit.stats.moments import Estimate, ratio_estimate


def measure_quantile(trial: Trial, metric: Metric, quantile: Quantile) -> Measured:
    """The outer interval of Deng, Knoblich and Lu (2018): the delta method gives the error of the share of events
    below the quantile, and the quantiles at the ends of that share's interval give the error of the value."""
    engine = trial.engine
    values = (
        f"SELECT arm AS variant, own_unit, {quantile.value} AS value\n"
        f"FROM {trial.joined('user_events', 'unit_id AS own_unit', 'followed_us')}\n"
        f"WHERE since_entry >= 0 AND {quantile.where} AND {metric.eligible or 'true'} AND abs({quantile.value}) < 1e19"
    )
    engine.cache("quantile_values", values)
    middle = f"SELECT variant, quantile_cont(value, {quantile.share}) AS value FROM {{}} GROUP BY variant"
    centres: dict[str, float] = dict(engine.rows(middle.format("quantile_values")))
    centre = case("variant", {variant: literal(value) for variant, value in centres.items()}, "NULL")
    engine.cache(
        "quantile_units",
        f"""SELECT variant, count(CASE WHEN value <= {centre} THEN 1 END) AS below, count(*) AS events
        FROM quantile_values GROUP BY variant, own_unit ORDER BY variant, own_unit""",
    )
    shares = query_moments(engine, Population("quantile_units"), {"": ["below", "events"]})[""]
    arms = {variant: Arm(None, Totals(0)) for variant in trial.users}
    for (variant, _), moments in shares.items():
        estimate = None
        if share := ratio_estimate(moments):
            critical = critical_value(trial.alpha, share.df)
            ends = [quantile.share + sign * critical * share.variance**0.5 for sign in (-1, 1)]
            if ends[0] > 0 and ends[1] < 1:
                limits = ", ".join(f"quantile_cont(value, {end:.15f})" for end in ends)
                [(low, high)] = engine.rows(f"SELECT {limits} FROM quantile_values WHERE variant = {literal(variant)}")
                # Ties make a quantile jump. With an end on the centre, all of the width lies to one side.
                half = (high - low) / (1 if centres[variant] in (low, high) else 2)
                estimate = Estimate(centres[variant], (half / critical) ** 2, share.df)
        arms[variant] = Arm(centres[variant], Totals(moments.n), estimate, signed=metric.signed)
    described = metric.name, metric.label, metric.text, metric.unit, metric.good
    method = "Welch's t-test on the outer interval's variance"
    return Measured(
        *described,
        middle.format(f"(\n{values.replace(quantile.where, quantile.shown)}\n) AS measured"),
        arms,
        method=method,
    )
