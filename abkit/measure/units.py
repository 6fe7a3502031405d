"""Whether a column shows that whole stores or households, not users, were randomised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from abkit.config.settings import Config
from abkit.engine.files import query_sql, unpivoted
from abkit.measure.batch import Batch
from abkit.metrics.segment_columns import candidate_segments, segment_column, varies_column
from abkit.quoting import identifier
from abkit.schema import traits

# Users beyond the first of their value, each of whom had an even chance to share that one's variant.
ENOUGH_USERS = 20
# Of the users who would stray from their value's variant by chance, this share may.
MAX_STRAYS = 0.1
# A look at this many rows rules out most columns.
FIRST_ROWS = 4000


@dataclass(frozen=True)
class Nesting:
    """Of the users `seen` with a value, `users` have just one. `strays` are not in their value's variant."""

    experiment: str
    column: str
    values: int
    users: int
    strays: int
    seen: int
    variants: int


def _nestings(batch: Batch, columns: Mapping[str, str], rows: str) -> list[Nesting]:
    if not columns:
        return []
    names = list(columns)
    counted = batch.engine.rows(query_sql("diagnostics/nesting", rows=rows, **unpivoted(columns.values())))
    return [Nesting(name, names[int(place[1:])], *counts) for name, place, *counts in counted if name in batch.designs]


def likely_units(batch: Batch, config: Config, users: Mapping[str, Mapping[str, int]]) -> dict[str, tuple[str, int]]:
    """For each experiment, the column with the fewest values of which each lies in one variant, and their number."""
    names = [
        name for name, kind in batch.log.extras.items() if kind in ("text", "integer") and "unit" not in config.columns
    ]
    names = [name for name in names if not traits.is_set_by_variant(name)]
    at_hand = [name for name in candidate_segments(batch.log, config) if name in names]
    # What would stray by chance, which is little under a split such as 99/1.
    chance = {name: 1 - max(counts.values()) / sum(counts.values()) for name, counts in users.items()}

    def by_chance(nesting: Nesting) -> float:
        return chance[nesting.experiment] * (nesting.users - nesting.values)

    def is_ruled_out(nesting: Nesting) -> bool:
        mixed = by_chance(nesting) >= ENOUGH_USERS and nesting.strays > 5 * MAX_STRAYS * by_chance(nesting)
        return mixed or (nesting.seen >= 100 and nesting.users < nesting.seen / 4)

    others = {name: identifier(name) for name in names if name not in at_hand}
    sample = _nestings(batch, others, f"(SELECT * FROM user_events LIMIT {FIRST_ROWS}) AS first_rows")
    ruled_out = {(nesting.experiment, nesting.column) for nesting in sample if is_ruled_out(nesting)}
    others = {name: sql for name, sql in others.items() if any((e, name) not in ruled_out for e in batch.designs)}
    constant = {
        name: f"CASE WHEN NOT coalesce({varies_column(name)}, false) THEN {segment_column(name)} END"
        for name in at_hand
    }
    nested = [
        nesting
        for nesting in (*_nestings(batch, constant, "user_facts"), *_nestings(batch, others, "user_events"))
        if 2 * by_chance(nesting) >= ENOUGH_USERS and nesting.strays <= MAX_STRAYS * by_chance(nesting)
        if nesting.values >= 2 * len(users[nesting.experiment]) and nesting.variants == len(users[nesting.experiment])
        if nesting.users >= nesting.seen / 2
    ]
    return _fewest_values(nested)


def _fewest_values(nested: Sequence[Nesting]) -> dict[str, tuple[str, int]]:
    ordered = sorted(nested, key=lambda nesting: (nesting.values, nesting.column), reverse=True)
    return {nesting.experiment: (nesting.column.removesuffix("_column"), nesting.values) for nesting in ordered}
