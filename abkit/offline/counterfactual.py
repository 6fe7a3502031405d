"""Estimate the CTR that another policy would have had, from logs with propensities.

IPS is Horvitz and Thompson (1952); the self-normalised form Swaminathan and Joachims (2015); the doubly robust one
Dudik, Langford and Li (2011). All assume that an item's reward does not depend on the rest of its slate.
"""

from pathlib import Path

from abkit.engine.duck import DuckEngine
from abkit.engine.moments import Population, query_moments
from abkit.engine.sums import steady_sum
from abkit.errors import InputError, listing
from abkit.events.prepare import Log
from abkit.model.moments import Moments
from abkit.names import plain_name
from abkit.quoting import identifier, literal
from abkit.results.analysis import Ledger
from abkit.results.findings import Counterfactual, PolicyValue
from abkit.schema.offline_tables import POLICY_FILE, POLICY_PREDICTION, PROPENSITY, REWARD_PREDICTION, TARGET
from abkit.schema.strict import Options, load_strict
from abkit.stats.compare import interval
from abkit.stats.ratio import ratio_estimate

LOW_EFFECTIVE_SHARE = 0.1


def _numeric_column(log: Log, names: tuple[str, ...]) -> str | None:
    name = next((name for name in names if name in log.extras), None)
    if name and log.extras[name] == "text":
        raise InputError(f"{log.where}: {name} holds text that is not a number. Correct those rows.")
    return name and f"CAST({identifier(name)} AS DOUBLE)"


def estimate_policy(
    engine: DuckEngine, log: Log, rows: Ledger, policy: str | None, clip: float, alpha: float, options: Options
) -> Counterfactual:
    propensity = _numeric_column(log, PROPENSITY)
    if not propensity:
        raise InputError(f"{log.where}: no propensity column (found: {listing(log.extras)}). Name it propensity.")
    warnings: list[str] = []
    relation, target, predicted, expected = _candidate(engine, log, policy, options, warnings)
    engine.table(
        "weighted",
        f"""SELECT unit_id, {propensity} AS p, {target} AS q, q / p AS w, CAST(earned_click AS INTEGER) AS r,
            {expected or "NULL"} + w * (r - {predicted or "NULL"}) AS robust
        FROM (SELECT * EXCLUDE (unit_id) FROM {relation})
        JOIN (SELECT participant, unit_id FROM participants) USING (participant)""",
    )
    [(n, bad_p, bad_q, unpredicted)] = engine.rows("""
        SELECT count(*), count(*) - count_if(p > 0 AND p <= 1), count(*) - count_if(q BETWEEN 0 AND 1),
            count(*) - count(robust) FROM weighted""")
    for bad, what in (
        (bad_p, "propensity is empty or outside (0, 1]"),
        (bad_q, "policy's probability is empty or outside [0, 1]"),
    ):
        if bad or bad is None:
            raise InputError(f"{log.where}: the {what} in {bad or n:,} of {n:,} impressions. Correct or remove them.")
    if predicted and expected and unpredicted:
        warnings.append(
            f"{unpredicted:,} impressions have no reward prediction, so there is no doubly robust estimate."
        )

    sums = {
        "weights": "w",
        "squares": "w * w",
        "logged": "r",
        "ips": "w * r",
        "clipped_ips": f"least(w, {literal(clip)}) * r",
    }
    if not unpredicted:
        sums["doubly_robust"] = "robust"
    listed = ", ".join(f"{steady_sum(sql)} AS {name}" for name, sql in sums.items())
    engine.table(
        "weighted_users",
        f"SELECT '' AS variant, count(*) AS n, max(w) AS top, {listed} FROM weighted GROUP BY unit_id ORDER BY unit_id",
    )
    requests = {name: [name, "n"] for name in sums if name != "squares"} | {"self_normalised_ips": ["ips", "weights"]}
    moments = {
        name: cells["", ""] for name, cells in query_moments(engine, Population("weighted_users"), requests).items()
    }
    values = {name: _value(name, sampled, alpha) for name, sampled in moments.items()}
    [(total, squares, top)] = engine.ordered_rows("SELECT fsum(weights), fsum(squares), max(top) FROM weighted_users")
    effective = total**2 / squares if squares else 0.0
    weight = values.pop("weights")
    if abs(total / n - 1) > max(3 * (weight.standard_error or 0), 0.01):
        warnings.append(
            f"The mean weight is {total / n:.3g}, not 1: the log does not support the policy (it picks items that were"
            " never shown), or the propensities are wrong."
        )
    if effective < LOW_EFFECTIVE_SHARE * n:
        warnings.append(
            f"The policy is far from the log: its {n:,} weighted impressions tell only as much as {effective:,.0f}"
            " plain ones, so intervals may be too narrow."
        )
    return Counterfactual(
        rows=rows,
        impressions=n,
        estimates=list(values.values()),
        effective_sample_size=effective,
        largest_weight=top,
        mean_weight=total / n,
        clip=clip,
        warnings=warnings,
    )


def _value(name: str, moments: Moments, alpha: float) -> PolicyValue:
    if estimate := ratio_estimate(moments):
        return PolicyValue(name, estimate.value, estimate.variance**0.5, interval(estimate, alpha))
    return PolicyValue(name, moments.ratio, None, None)


def _candidate(
    engine: DuckEngine, log: Log, policy: str | None, options: Options, warnings: list[str]
) -> tuple[str, str, str | None, str | None]:
    """The impressions, and SQL for: the policy's chance of the logged item, the predicted reward of that item, and
    the predicted reward of the policy's own choice."""
    relation = "impression_outcomes"
    predictions = _numeric_column(log, REWARD_PREDICTION), _numeric_column(log, POLICY_PREDICTION)
    if target := _numeric_column(log, (plain_name(policy),) if policy else TARGET):
        return relation, target, *predictions
    if policy == "uniform":
        [(items,)] = engine.rows(f"SELECT count(DISTINCT item_id) FROM {relation}")
        return relation, literal(1 / items if items else None), *predictions
    if not policy or not Path(policy).is_file():
        raise InputError(
            f"{log.where}: no probabilities for the candidate policy. Set --policy to uniform, to a column of the log,"
            " or to a file with item_id and probability."
        )
    has = load_strict(engine, "policy", [Path(policy)], POLICY_FILE, options)
    [(wrong,)] = engine.rows("""SELECT count(*) FROM (SELECT 1 FROM policy GROUP BY position
        HAVING abs(sum(probability) - 1) > 0.001 OR count(*) > count(DISTINCT item_id))""")
    if wrong:
        raise InputError(f"{policy}: must list each item once, with probabilities that sum to 1 at each position.")
    place = "AND shown.position = policy.position" if "position" in has else ""
    [(unseen,)] = engine.rows(f"""SELECT max(mass) FROM (SELECT sum(probability) AS mass FROM policy
        ANTI JOIN {relation} AS shown ON shown.item_id = policy.item_id {place} GROUP BY policy.position)""")
    if unseen:
        warnings.append(
            f"The log does not support the policy: it never shows items that get {unseen:.1%} of the policy's choices."
        )
    joined = f"""(
        SELECT shown.*, coalesce(policy.probability, 0) AS policy_chance,
            policy.prediction AS item_prediction, own_prediction
        FROM {relation} AS shown
        LEFT JOIN policy ON shown.item_id = policy.item_id {place}
        LEFT JOIN (SELECT position, {steady_sum("probability * prediction")} AS own_prediction FROM policy GROUP BY 1)
            AS means ON {"shown.position = means.position" if place else "true"})"""
    if "prediction" in has:
        predictions = "CASE WHEN policy_chance > 0 THEN item_prediction ELSE 0 END", "own_prediction"
    return joined, "policy_chance", *predictions
