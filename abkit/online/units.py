"""Whether a column shows that whole stores or households, not users, were randomised."""

from abkit.online.segment_columns import candidate_units, segment_column
from abkit.online.trial import Trial
from abkit.quoting import identifier

# Users beyond the first of their value, each of whom had at most an even chance to share that one's variant.
ENOUGH_USERS = 20
# The share of users who may stray from their value's variant, or have no one value.
MAX_STRAYS, MAX_WITHOUT = 0.05, 0.5


def likely_unit(trial: Trial) -> tuple[str, int] | None:
    """The column with the fewest values of which each lies in one variant, and how many values it has."""
    names = candidate_units(trial.log, trial.config)
    if not names:
        return None
    parts = [
        f"""SELECT {n} AS place, {segment_column(name)} AS level, variant, count(*) AS users FROM user_facts
        WHERE {trial.own} AND {segment_column(name)} IS NOT NULL AND NOT coalesce({identifier(f"varies_{name}")}, false)
        GROUP BY 2, 3"""
        for n, name in enumerate(names)
    ]
    found = trial.engine.rows(f"""
        WITH levels AS (
            SELECT place, level, sum(users) AS users, max(users) AS together FROM ({" UNION ALL ".join(parts)}) AS cells
            GROUP BY 1, 2
        )
        SELECT count(*), place, sum(users), sum(users - together) FROM levels GROUP BY place
    """)
    everyone = sum(trial.users.values())
    # What would stray by chance, which is little under a split such as 99/1.
    chance = 1 - max(trial.users.values()) / everyone
    for levels, place, users, strays in sorted(found):
        expected = 2 * chance * (users - levels)
        nested = expected >= ENOUGH_USERS and strays <= 2 * MAX_STRAYS * chance * (users - levels)
        if nested and levels >= 2 * len(trial.users) and users >= (1 - MAX_WITHOUT) * everyone:
            return names[place].removesuffix("_column"), levels
    return None
