"""Ranking metrics. docs/offline-metrics.md gives each formula."""

import itertools
import math

from abkit.config.settings import Offline
from abkit.engine.files import query_sql
from abkit.engine.sums import steady_sum
from abkit.errors import InputError, setting
from abkit.offline.inputs import Inputs
from abkit.offline.scores import Score, Scoreboard
from abkit.quoting import literal

GAINS = {"linear": "relevance", "exponential": "pow(2, relevance) - 1", "binary": "1.0::DOUBLE"}
MAX_GAIN = 1e15
_CROSSES = "{} BETWEEN above + 1 AND above + tied - 1"
_TIES_ACROSS = "SELECT 1 FROM recommendations_placed JOIN gains USING (list_id, item_id) WHERE {} LIMIT 1"


def list_scores(k: int, rules: Offline, catalogue: int = 0, serendipity: bool = False) -> dict[str, Score]:
    """Each metric from a list's counts: hits, relevant items, the list's length, and sums over the hits."""
    hits, relevant = f"{{t}}hits_{k}", "{t}relevant"
    shown = str(k) if rules.precision_denominator == "k" else f"least({{t}}length, {k})"
    base = {"relevant": relevant, "min_k_relevant": f"least({relevant}, {k})", "k": str(k), "hits": hits}
    ideal = f"{{t}}ideal_{k}" if rules.ideal == "relevant" else literal(discounts(k)[-1])
    missed, unwanted = f"({relevant} - {hits})", f"({shown} - {hits})"
    margins = f"1.0::DOUBLE * {shown} * {relevant} * ({catalogue} - {shown}) * ({catalogue} - {relevant})"
    ratios = {
        "precision": (hits, shown),
        "recall": (hits, relevant),
        "f1": (f"2 * {hits}", f"{shown} + {relevant}"),
        "hit_rate": (f"{{t}}firsts_{k}", "1"),
        "mcc": (
            f"{hits} * ({catalogue} - {shown} - {missed}) - {unwanted} * {missed}",
            f"sqrt(greatest({margins}, 0))",
        ),
        "map": (f"{{t}}precisions_{k}", base[rules.ap_denominator]),
        "mar": (f"{{t}}recalls_{k}", f"{relevant} * {base[rules.ap_denominator]}"),
        "mrr": (f"{{t}}first_reciprocals_{k}", "1"),
        "arhr": (f"{{t}}reciprocals_{k}", "1"),
        "cg": (f"{{t}}cg_{k}", "1"),
        "dcg": (f"{{t}}dcg_{k}", "1"),
        "ndcg": (f"{{t}}dcg_{k}", ideal),
    } | ({"serendipity": (f"{{t}}surprises_{k}", shown)} if serendipity else {})
    return {
        f"{name}@{k}": Score(f"coalesce(({top}) / nullif({bottom}, 0), 0)") for name, (top, bottom) in ratios.items()
    }


def hit_sums(k: int) -> dict[str, str]:
    """Aggregates over a list's rows of sql/offline/places.sql, from which its metrics follow."""
    within, hit = f"position <= {k}", f"position <= {k} AND is_relevant"
    sums = {
        "hits": (hit, "1"),
        "firsts": (hit, "is_first"),
        "first_reciprocals": (hit, "is_first / position"),
        "precisions": (hit, "hit / position"),
        "recalls": (hit, "hit"),
        "reciprocals": (hit, "1 / position"),
        "cg": (within, "gain"),
        "dcg": (within, "gain / log2(position + 1)"),
    }
    return {f"{name}_{k}": steady_sum(f"CASE WHEN {when} THEN share * {sql} END") for name, (when, sql) in sums.items()}


def discounts(k: int) -> list[float]:
    """The running totals of the discount, from position 0 to k."""
    return list(itertools.accumulate((1 / math.log2(position + 1) for position in range(1, k + 1)), initial=0.0))


def _users(board: Scoreboard, rules: Offline) -> str:
    """SQL for the users who are scored. One with no judgement differs from one judged to have nothing relevant."""
    barren = "SELECT list_id FROM judged EXCEPT SELECT list_id FROM ideal WHERE relevant > 0"
    users = "SELECT DISTINCT list_id FROM " + ("judged" if rules.no_truth == "skip" else "offline_lists")
    if rules.no_relevant == "skip":
        return f"{users} EXCEPT ({barren})"
    if count := board.engine.rows(f"SELECT count(*) FROM ({barren})")[0][0]:
        board.warnings.append(
            f"Users in the truth with no relevant item: {count:,}. They count, with no hits, as in trec_eval."
            f" To leave them out, add {setting('offline.no_relevant', 'skip')}."
        )
    return users


def score_ranking(board: Scoreboard, inputs: Inputs, rules: Offline, catalogue: int) -> None:
    engine, ks, trained = board.engine, sorted(set(rules.k)), "train" in inputs.columns
    threshold = f"relevance >= {literal(rules.min_relevance)}" if rules.min_relevance else "relevance > 0"
    gaining = "relevance > 0" if rules.low_gains == "keep" and rules.gain != "binary" else threshold
    engine.view(
        "gains",
        f"SELECT list_id, item_id, {GAINS[rules.gain]} AS gain, {threshold} AS is_relevant FROM judged WHERE {gaining}",
    )
    [(largest,)] = engine.rows("SELECT max(gain) FROM gains WHERE is_relevant")
    if largest is None or largest > MAX_GAIN:
        cause = "no item is relevant" if largest is None else "relevance is too large for its gain"
        raise InputError(f"{inputs.label('truth')}: {cause}. Check relevance, offline.min_relevance and offline.gain.")

    [(longest,)] = engine.rows("SELECT max(n) FROM (SELECT count(*) AS n FROM gains GROUP BY list_id)")
    depth = min(longest, max(ks))
    engine.table("discounts", query_sql("offline/discounts", depth=depth))
    best = {k: literal(discounts(min(k, depth))[-1]) for k in ks}
    ideals = [
        steady_sum(f"gain * (least(through.total, {best[k]}) - least(skipped.total, {best[k]}))") + f" AS ideal_{k}"
        for k in ks
    ]
    engine.table("ideal", query_sql("offline/ideal", ideals=", ".join(ideals), depth=depth))
    columns = {name: sql for k in ks for name, sql in hit_sums(k).items()}
    for k in ks if trained else ():
        unexpected = f"is_relevant AND coalesce(popularity_rank > {rules.popular_items or k}, true)"
        columns[f"surprises_{k}"] = steady_sum(f"CASE WHEN position <= {k} AND {unexpected} THEN share END")
    places = query_sql("offline/places", hits=f"({query_sql('offline/hits')})", depth=max(ks))
    hits = f"({places}) AS hits" + (" LEFT JOIN popularity USING (item_id)" if trained else "")
    if rules.ap_denominator == "hits" and engine.rows(_TIES_ACROSS.format(" OR ".join(map(_CROSSES.format, ks)))):
        raise InputError(
            f"{inputs.label('recommendations')}: items tie across k, so the hits that divide MAP are not known."
            f" Choose another offline.ap_denominator, or add {setting('offline.ties', 'id_descending')}."
        )
    listed = "LEFT JOIN" if rules.no_list == "zero" else "JOIN"
    filled = [*columns, "length", "relevant", *(f"ideal_{k}" for k in ks)]
    board.add_list_scores(
        f"""SELECT variant, list_id, {", ".join(f"coalesce({name}, 0) AS {name}" for name in filled)}
        FROM ({_users(board, rules)}) AS users CROSS JOIN models
        {listed} recommendations_lengths USING (variant, list_id)
        LEFT JOIN ideal USING (list_id)
        LEFT JOIN (
            SELECT variant, list_id, {", ".join(f"{sql} AS {name}" for name, sql in columns.items())}
            FROM {hits} GROUP BY 1, 2
        ) AS sums USING (variant, list_id)""",
        {name: score for k in ks for name, score in list_scores(k, rules, catalogue, trained).items()},
    )
