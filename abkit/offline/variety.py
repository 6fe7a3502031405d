"""What the lists cover, how novel they are, and how they change."""

from collections.abc import Callable

from abkit.config.settings import Offline
from abkit.engine.histograms import GROUPS, query_spreads
from abkit.engine.sums import steady_sum
from abkit.model.moments import Estimate
from abkit.offline.inputs import Inputs
from abkit.offline.scores import Score, Scoreboard
from abkit.stats import concentration
from abkit.stats.concentration import Histogram


def score_spread(board: Scoreboard, rules: Offline, catalogue: int) -> None:
    """Set-level metrics. Every model's users fall into the same groups, so the jackknife of a difference is paired."""
    engine, ks = board.engine, sorted(set(rules.k))
    owners = "JOIN list_users USING (list_id)" if board.by_request else ""
    group_sql = f"CAST(hash({'user_id' if board.by_request else 'list_id'}) % {GROUPS} AS INTEGER)"
    depth = "CASE " + " ".join(f"WHEN position <= {k} THEN {k}" for k in ks) + " END"
    engine.table(
        "item_counts",
        f"""SELECT variant, {group_sql} AS user_group, item_id, {depth} AS k, count(*) AS times
        FROM recommendations_ranked {owners} GROUP BY 1, 2, 3, 4""",
    )
    lists: dict[str, list[int]] = {}
    for variant, group, n in engine.rows(
        f"SELECT variant, {group_sql}, count(*) FROM recommendations_shapes {owners} GROUP BY 1, 2"
    ):
        lists.setdefault(variant, [0] * GROUPS)[group] = n
    for k in ks:
        measures: dict[str, Callable[[Histogram, int], float]] = {
            "coverage": lambda counts, _: concentration.coverage(counts, catalogue),
            "entropy": lambda counts, _: concentration.entropy(counts, catalogue),
            "gini": lambda counts, _: concentration.gini(counts, catalogue),
            "inter_list_diversity": lambda counts, users, k=k: concentration.inter_list_diversity(counts, users, k),  # type: ignore[misc]
        }
        counts = f"SELECT variant, user_group, item_id, sum(times) AS n FROM item_counts WHERE k <= {k} GROUP BY ALL"
        spreads = query_spreads(engine, counts, "item_id")
        for name, measure in measures.items():
            estimates: dict[str, tuple[Estimate, list[float]]] = {}
            for variant, spread in sorted(spreads.items()):
                users = sum(lists[variant])
                if users < 2 and name == "inter_list_diversity":
                    continue
                value = measure(spread.whole, users)
                without = []
                if users >= 2 * GROUPS:
                    without = [measure(part, users - n) for part, n in zip(spread.without, lists[variant], strict=True)]
                estimate = concentration.jackknife(value, without) if without else Estimate(value, 0, 0)
                estimates[variant] = estimate, without
                board.add_value(f"{name}@{k}", variant, estimate, users)
            for variant, (estimate, without) in estimates.items():
                if variant != board.control and board.control in estimates:
                    control, control_without = estimates[board.control]
                    changes = [a - b for a, b in zip(without, control_without, strict=False)]
                    variance = concentration.jackknife(0, changes).variance if changes else 0
                    board.add_comparison(f"{name}@{k}", variant, control, estimate, variance)


def score_user_coverage(board: Scoreboard) -> None:
    board.add_list_scores(
        """SELECT variant, list_id, CASE WHEN n > 0 THEN 1 ELSE 0 END AS listed
        FROM offline_lists CROSS JOIN models LEFT JOIN recommendations_shapes USING (variant, list_id)""",
        {"user_coverage": Score("{t}listed")},
    )


def score_novelty(board: Scoreboard, rules: Offline) -> None:
    """An item that nobody touched in training counts as touched once."""
    seen, everyone = ("users", "count(DISTINCT user_id)") if rules.novelty == "users" else ("interactions", "count(*)")
    [(total,)] = board.engine.rows(f"SELECT {everyone} FROM offline_train")
    values = {"novelty": f"log2({total} / coalesce({seen}, 1))", "average_popularity": "coalesce(interactions, 0)"}
    columns = [
        f"{steady_sum(f'CASE WHEN position <= {k} THEN {sql} END')} / count_if(position <= {k}) AS {name}_{k}"
        for k in set(rules.k)
        for name, sql in values.items()
    ]
    board.add_list_scores(
        f"""SELECT variant, list_id, {", ".join(columns)}
        FROM recommendations_ranked LEFT JOIN popularity USING (item_id) GROUP BY 1, 2""",
        {f"{name}@{k}": Score(f"{{t}}{name}_{k}") for k in sorted(set(rules.k)) for name in values},
    )


def score_change(board: Scoreboard, inputs: Inputs, rules: Offline) -> None:
    """Churn is the share of a list that was not in its previous snapshot. Responsiveness is the churn of those users
    who interacted between the snapshots."""
    ks, has_recent = sorted(set(rules.k)), "recent" in inputs.columns
    new = {k: f"now.position <= {k} AND coalesce(earlier.position > {k}, true)" for k in ks}
    columns = [f"count_if({new[k]}) / count_if(now.position <= {k}) AS churn_{k}" for k in ks]
    recent = "SELECT user_id FROM offline_recent"
    if board.by_request:
        recent = "SELECT list_id FROM list_users SEMI JOIN offline_recent USING (user_id)"
    active = f"list_id IN ({recent})" if has_recent else "false"
    scores = {f"churn@{k}": Score(f"{{t}}churn_{k}") for k in ks}
    if has_recent:
        scores |= {
            f"responsiveness@{k}": Score(f"CASE WHEN {{t}}active THEN {{t}}churn_{k} END", nullable=True) for k in ks
        }
    board.add_list_scores(
        f"""SELECT variant, list_id, {active} AS active, {", ".join(columns)}
        FROM recommendations_ranked AS now SEMI JOIN previous_shapes USING (variant, list_id)
        LEFT JOIN previous_ranked AS earlier USING (variant, list_id, item_id) GROUP BY 1, 2""",
        scores,
    )
