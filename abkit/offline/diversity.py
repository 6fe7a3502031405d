"""Intra-list diversity: the mean distance between the pairs of items in a list."""

from abkit.config.settings import Offline
from abkit.engine.duck import DuckEngine
from abkit.engine.sums import steady_sum
from abkit.offline.inputs import Inputs
from abkit.offline.scores import Score, Scoreboard
from abkit.quoting import identifier, literal
from abkit.read import numbers
from abkit.read.number_columns import NumberColumn, read_numbers
from abkit.schema.offline_tables import is_code, is_feature

NAME = "intra_list_diversity"
MAX_PAIRS = 2_000_000_000

DISTANCES = {
    "cosine": "1 - dot / nullif(sqrt(a.square * b.square), 0)",
    "jaccard": "1 - shared / (a.features + b.features - shared)",
    "euclidean": "sqrt(greatest(a.square + b.square - 2 * dot, 0))",
    "pearson": "1 - ({d} * dot - a.total * b.total)"
    " / nullif(sqrt(greatest(({d} * a.square - a.total ** 2) * ({d} * b.square - b.total ** 2), 0)), 0)",
}


def _features(engine: DuckEngine, columns: list[str], decimal: str | None, where: str) -> str:
    """A number is one feature. Each category, or each of several joined by |, is a feature of 0 or 1."""
    spellings = numbers.survey(engine.rows, "offline_items", columns)
    amounts = [name for name in columns if not spellings[name].bad and not is_code(name)]
    wanted = [NumberColumn(name, name.removeprefix("x_"), stand_alone=True) for name in amounts]
    numeric = read_numbers(engine.rows, "offline_items", wanted, decimal, where, spellings)
    parts = []
    for name in columns:
        if name in numeric:
            feature, value = literal(name), numeric[name].sql
        else:
            category = f"trim(unnest(string_split({identifier(name)}, '|')))"
            feature, value = f"{literal(name + '=')} || {category}", "1::DOUBLE"
        parts.append(f"SELECT item_id, {feature} AS feature, {value} AS value FROM offline_items")
    cells = " UNION ALL ".join(parts)
    return f"SELECT item_id, feature, max(value) AS value FROM ({cells}) WHERE value IS NOT NULL GROUP BY 1, 2"


def score_diversity(board: Scoreboard, inputs: Inputs, rules: Offline, decimal: str | None) -> None:
    engine, ks = board.engine, sorted(set(rules.k))
    columns = sorted(c for c in inputs.columns.get("items", ()) if c.startswith("x_") and is_feature(c[2:]))
    by_users = rules.similarity == "cooccurrence"
    [(pairs,)] = engine.rows(f"SELECT sum(least(length, {max(ks)}) ** 2) / 2 FROM recommendations_lengths")
    if "train" not in inputs.columns if by_users else not columns:
        board.left_out[NAME] = "It needs train.*." if by_users else "It needs items.* with features or categories."
        return
    if pairs > MAX_PAIRS:
        board.left_out[NAME] = f"The lists have over {MAX_PAIRS:,} pairs of items. Use a smaller k."
        return
    vectors = "SELECT DISTINCT item_id, user_id AS feature, 1.0::DOUBLE AS value FROM offline_train"
    engine.table("vectors", vectors if by_users else _features(engine, columns, decimal, inputs.label("items")))
    [(dimensions,)] = engine.rows("SELECT count(DISTINCT feature) FROM vectors")
    engine.view(
        "list_pairs",
        """SELECT variant, list_id, a.item_id AS one, b.item_id AS other, greatest(a.position, b.position) AS position
        FROM recommendations_ranked AS a JOIN recommendations_ranked AS b USING (variant, list_id)
        WHERE a.item_id < b.item_id""",
    )
    engine.table("item_pairs", "SELECT DISTINCT one, other FROM list_pairs")
    engine.table(
        "distances",
        f"""WITH sizes AS (
            SELECT item_id, fsum(value ORDER BY feature) AS total, fsum(value ** 2 ORDER BY feature) AS square,
                count_if(value <> 0) AS features
            FROM vectors GROUP BY 1
        ),
        products AS (
            SELECT one, other, {steady_sum("a.value * b.value")} AS dot, count_if(a.value * b.value <> 0) AS shared
            FROM item_pairs JOIN vectors AS a ON one = a.item_id
            JOIN vectors AS b ON other = b.item_id AND a.feature = b.feature GROUP BY 1, 2
        )
        SELECT one, other, nullif({DISTANCES[rules.distance].format(d=dimensions)}, 'nan') AS distance
        FROM (
            SELECT one, other, coalesce(dot, 0) AS dot, coalesce(shared, 0) AS shared
            FROM item_pairs LEFT JOIN products USING (one, other)
        )
        JOIN sizes AS a ON one = a.item_id JOIN sizes AS b ON other = b.item_id""",
    )
    within = {k: f"CASE WHEN position <= {k} THEN distance END" for k in ks}
    means = [f"{steady_sum(distance)} / count({distance}) AS diversity_{k}" for k, distance in within.items()]
    board.add_list_scores(
        f"SELECT variant, list_id, {', '.join(means)} FROM list_pairs JOIN distances USING (one, other) GROUP BY 1, 2",
        {f"{NAME}@{k}": Score(f"{{t}}diversity_{k}", nullable=True) for k in ks},
    )
