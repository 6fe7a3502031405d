"""Warnings about offline input whose scores would mislead."""

from abkit.config.settings import Offline
from abkit.errors import listing
from abkit.offline.inputs import Inputs
from abkit.offline.scores import Scoreboard

LOW_OVERLAP = 0.5
# A few lists tie by chance, or because their users are new.
MANY_TIED = 0.1
ROUNDED_ID = r"[0-9]([.,][0-9]+)?E[+][0-9]{2}"


def check_lists(board: Scoreboard, inputs: Inputs, rules: Offline) -> None:
    engine, has, k = board.engine, inputs.columns, max(rules.k)
    [(short, lists)] = engine.rows(f"SELECT count_if(length < {k}), count(*) FROM recommendations_lengths")
    if short:
        board.warnings.append(f"{short:,} of {lists:,} lists are shorter than k = {k}.")
    sizes: dict[str, int] = dict(
        engine.rows("SELECT variant, count(*) FROM recommendations_shapes GROUP BY 1 ORDER BY 1")
    )
    if few := [f"{name} ({users:,})" for name, users in sizes.items() if users < LOW_OVERLAP * max(sizes.values())]:
        board.warnings.append(f"Models with lists for far fewer users than another: {listing(few)}. Check their names.")
    _check_ties(board, rules)
    if {"truth", "train"} <= has.keys():
        leaks = "SELECT count(*) FROM judged SEMI JOIN offline_train USING (user_id, item_id) WHERE relevance > 0"
        if leaked := engine.rows(leaks)[0][0]:
            board.warnings.append(
                f"Test pairs of user and item that are also in train: {leaked:,}. Scores may flatter."
            )
    engine.table("listed_items", "SELECT DISTINCT variant, item_id FROM offline_recommendations")
    if "truth" in has:
        owner = "request_id" if board.by_request and "request_id" in has["truth"] else "user_id"
        owners = "offline_recommendations"
        if not board.by_request:
            owners = "(SELECT variant, list_id AS user_id FROM recommendations_shapes)"
        _check_overlap(board, inputs, owner, owners, "truth")
        _check_models(board, inputs, owner, owners)
        _check_models(board, inputs, "item_id", "listed_items")
    for table in (table for table in ("truth", "train", "items") if table in has):
        _check_overlap(board, inputs, "item_id", "listed_items", table)


def check_grades(board: Scoreboard, inputs: Inputs) -> None:
    regraded = "SELECT 1 FROM offline_truth GROUP BY list_id, item_id HAVING min(relevance) < max(relevance)"
    if pairs := board.engine.rows(f"SELECT count(*) FROM ({regraded})")[0][0]:
        board.warnings.append(
            f"Pairs of user and item with several grades in {inputs.label('truth')}: {pairs:,}. The highest counts."
        )


def check_predictions(board: Scoreboard, inputs: Inputs) -> None:
    unmatched = board.engine.rows("""
        SELECT variant FROM offline_predictions LEFT JOIN judged USING (user_id, item_id)
        GROUP BY 1 HAVING count(relevance) = 0 ORDER BY 1
    """)
    for (model,) in unmatched:
        board.warnings.append(
            f"No prediction of {model} is for a user and item in {inputs.label('truth')}."
            " Check that both spell them alike."
        )


def _check_ties(board: Scoreboard, rules: Offline) -> None:
    fate = "They score as a random order would." if rules.ties == "mean" else "Item ids alone order those lists."
    for model, tied, lists in board.engine.rows(
        "SELECT variant, count_if(tied), count(*) FROM recommendations_shapes WHERE n > 1 GROUP BY 1 ORDER BY 1"
    ):
        if tied >= MANY_TIED * lists:
            board.warnings.append(
                f"All scores or ranks are tied in {tied:,} of {lists:,} lists of {model}."
                f" {fate} Their metrics do not judge the model's ranking."
            )
    if not board.by_request:
        several = "SELECT 1 FROM offline_recommendations GROUP BY variant, list_id, rank HAVING count(rank) > 1"
        odd = "SELECT 1 FROM recommendations_shapes WHERE NOT regular AND NOT tied AND first_rank IS NOT NULL"
        if board.engine.rows(f"{odd} LIMIT 1") and board.engine.rows(f"{several} LIMIT 1"):
            board.warnings.append(
                "Some users have several items at one rank, which count as tied. If they are of several lists, name the"
                " column that tells those apart request_id."
            )


def _check_models(board: Scoreboard, inputs: Inputs, column: str, lists: str) -> None:
    """One model's ids may be of another kind, such as row numbers, while those of the others match."""
    for model, example in board.engine.rows(f"""
        SELECT variant, min({column}) FROM {lists}
        LEFT JOIN (SELECT DISTINCT {column}, 1 AS known FROM offline_truth) AS truth USING ({column})
        GROUP BY 1 HAVING count(known) = 0 ORDER BY 1
    """):
        board.warnings.append(
            f"No {column} of {model} (such as {listing([example])}) occurs in {inputs.label('truth')},"
            " so it has no hits. Check that both use the same ids."
        )


def _check_overlap(board: Scoreboard, inputs: Inputs, column: str, lists: str, table: str) -> None:
    engine, sides = board.engine, f"the recommendations and {inputs.label(table)}"
    engine.table(
        "ids",
        f"""SELECT a.id AS ours, b.id AS theirs FROM (SELECT DISTINCT {column} AS id FROM {lists}) AS a
        FULL JOIN (SELECT DISTINCT {column} AS id FROM offline_{table}) AS b ON a.id = b.id""",
    )
    [(shared, fewer, ours, theirs, rounded)] = engine.rows(f"""
        SELECT count_if(ours = theirs), least(count(ours), count(theirs)), min(ours), min(theirs),
            min(coalesce(ours, theirs)) FILTER (regexp_full_match(coalesce(ours, theirs), '{ROUNDED_ID}'))
        FROM ids
    """)
    if rounded:
        board.warnings.append(
            f"The {column} {rounded} looks like a long number that a spreadsheet rounded, which merges ids."
            f" Export {sides} again, with ids as text."
        )
    if (shared or 0) < (LOW_OVERLAP * fewer if column != "item_id" else 1):
        examples = "" if column != "item_id" else f" (such as {listing([ours])} against {listing([theirs])})"
        board.warnings.append(
            f"Only {shared or 0:,} of {fewer:,} {column} values overlap between {sides}{examples}."
            " Check that both spell them alike."
        )
        return
    for ours, theirs, count in engine.rows("""
        SELECT min(ours), min(theirs), count(*) OVER () FROM ids WHERE ours IS NULL OR theirs IS NULL
        GROUP BY lower(ltrim(coalesce(ours, theirs), '0')) HAVING count(ours) > 0 AND count(theirs) > 0
        ORDER BY 1 LIMIT 1
    """):
        board.warnings.append(
            f"{count:,} {column} values differ between {sides} only in leading zeros or letter case"
            f" (such as {listing([ours])} against {listing([theirs])}), and do not match. Spell them alike."
        )
