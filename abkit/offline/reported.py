"""Numbers that come from elsewhere: people's preferences and trust, and ready-made metrics."""

from dataclasses import asdict
from typing import Any

from abkit.engine.sums import steady_sum
from abkit.errors import InputError, listing
from abkit.model.moments import Estimate
from abkit.offline.inputs import Inputs
from abkit.offline.scores import Score, Scoreboard
from abkit.quoting import literal, literals
from abkit.results.analysis import OfflineRow, OfflineValue
from abkit.schema.offline_tables import TIES
from abkit.schema.strict import label_key
from abkit.stats.binary import sign_test, wilson
from abkit.stats.compare import compare


def score_preferences(board: Scoreboard, variants: list[str]) -> None:
    """Each person's majority between the control and one other model is one vote."""
    for variant in (variant for variant in variants if variant != board.control):
        [(wins, losses, ties)] = board.engine.rows(f"""
            SELECT count_if(lead > 0), count_if(lead < 0), count_if(lead = 0) FROM (
                SELECT count_if(preferred = {literal(variant)}) - count_if(preferred = {literal(board.control)}) AS lead
                FROM offline_preferences
                WHERE preferred IN ({literals([variant, board.control])}) OR lower(preferred) IN ({literals(TIES)})
                GROUP BY user_id
            )""")
        if not wins and not losses:
            continue
        share, (low, high) = wins / (wins + losses), wilson(wins, wins + losses, board.alpha)
        board.values.append(OfflineValue("preference", variant, share, (low, high), wins + losses + ties))
        board.comparisons.append(
            OfflineRow(
                name="preference",
                variant=variant,
                control_value=1 - share,
                value=share,
                difference=2 * share - 1,
                difference_interval=(2 * low - 1, 2 * high - 1),
                p_value=sign_test(wins, losses),
                method=f"Sign test: {wins:,} for, {losses:,} against, {ties:,} ties left out",
            )
        )


def score_survey(board: Scoreboard) -> None:
    """Paired if everyone scored every model; else the models' respondents are taken as separate samples."""
    people = f"SELECT variant, user_id, {steady_sum('score')} / count(*) AS score FROM offline_survey GROUP BY 1, 2"
    [(complete,)] = board.engine.rows(
        f"SELECT count(*) = count(DISTINCT variant) * count(DISTINCT user_id) FROM ({people})"
    )
    if complete:
        board.add_scores(people, {"trust_score": Score("{t}score")})
        return
    summary = "variant, avg(score ORDER BY user_id), coalesce(var_samp(score ORDER BY user_id), 0), count(*)"
    estimates = {
        variant: Estimate(mean, variance / count, count - 1)
        for variant, mean, variance, count in board.engine.rows(f"SELECT {summary} FROM ({people}) GROUP BY 1")
    }
    control = estimates.get(board.control)
    for variant, estimate in sorted(estimates.items()):
        board.add_value("trust_score", variant, estimate, int(estimate.df) + 1)
        if control and variant != board.control and control.df and estimate.df:
            values: dict[str, Any] = {"control_value": control.value, "value": estimate.value}
            tested = asdict(compare(control, estimate, board.alpha))
            board.comparisons.append(OfflineRow(name="trust_score", variant=variant, **values, **tested))


def add_ready_made(board: Scoreboard, inputs: Inputs, experiment: str | None) -> None:
    cells: dict[tuple[str, str], set[float]] = {}
    rows = board.engine.rows("SELECT DISTINCT experiment, metric, variant, value FROM offline_metrics")
    for named, metric, variant, value in rows:
        if named is None or experiment is None or label_key(named) == label_key(experiment):
            cells.setdefault((label_key(metric), variant), set()).add(value)
    ranges = [(name, variant, min(seen), max(seen)) for (name, variant), seen in sorted(cells.items())]
    if clashes := [f"{name} of {variant}" for name, variant, low, high in ranges if low != high]:
        raise InputError(f"{inputs.label('metrics')}: {listing(clashes, 3)} has two values. Keep one row for each.")
    computed = {value.name for value in board.values}
    if repeated := sorted({name for name, *_ in ranges} & computed):
        board.warnings.append(f"Computed from the lists, not taken from the metrics file: {listing(repeated)}.")
    values = {(name, variant): value for name, variant, value, _ in ranges if name not in computed}
    for (name, variant), value in values.items():
        board.values.append(OfflineValue(name, variant, value))
        if variant != board.control and (control := values.get((name, board.control))) is not None:
            board.add_comparison(name, variant, Estimate(control, 0, 0), Estimate(value, 0, 0), 0)
