"""The columns that CUPED adjusts for, beside each metric's own past."""

from collections.abc import Mapping

from abkit.config.settings import Config
from abkit.errors import InputError
from abkit.measure.batch import Batch
from abkit.measure.segments import MAX_VALUES, read_levels
from abkit.metrics.segment_columns import known_column, named_covariates, segment_column
from abkit.model.summary import NO_VALUE, Covariate, Cut, SegmentColumn
from abkit.quoting import literal
from abkit.schema import traits
from abkit.stats.counts import independence

# Each level costs a degree of freedom, and a product with every metric.
MAX_LEVELS, MAX_LEVELS_UNASKED = 30, 8
UNITS_PER_LEVEL = 50
MIN_LEVEL_USERS = 30
UNEVEN = 0.01


def _known(column: str) -> str:
    return f"CASE WHEN {known_column(column)} THEN {segment_column(column)} END"


def _levels(column: str, segment: SegmentColumn, named: bool) -> list[Covariate]:
    """One for each level, but the commonest."""
    sizes = {level: users.total() for level, users in segment.users.items() if level != NO_VALUE}
    ranked = sorted((level for level in sizes if sizes[level] >= MIN_LEVEL_USERS), key=lambda v: (-sizes[v], v))
    return [
        Covariate(column, f"CASE WHEN {_known(column)} = {literal(level)} THEN 1 ELSE 0 END", named, level)
        for level in ranked[1:]
    ]


def _named_levels(column: str, segment: SegmentColumn) -> tuple[list[Covariate], list[Cut]]:
    levels = _levels(column, segment, True)
    cuts = []
    if len(levels) > MAX_LEVELS:
        cuts.append(Cut("covariate levels", MAX_LEVELS, (column,)))
    elif len(levels) < len(segment.users.keys() - {NO_VALUE}) - 1:
        cuts.append(Cut("rare covariate levels", MIN_LEVEL_USERS, (column,)))
    return levels[:MAX_LEVELS], cuts


def _named(batch: Batch, column: str) -> dict[str, tuple[list[Covariate], list[Cut]]]:
    counts = f"count(*), count({_known(column)})"
    rows = [cells for _, _, cells in batch.rows(batch.sql("metrics/by_arm", aggregates=counts))]
    if rows and not any(known for _, known in rows):
        raise InputError(
            f"abkit.toml: no user has a value of the covariate {column} by the time of entry, so it may be an outcome."
            " Put it on the assignments, or remove it from statistics.covariates."
        )
    if batch.log.extras[column] in ("integer", "number"):
        number = f"CAST({_known(column)} AS DOUBLE)"
        terms = {"": f"coalesce({number}, 0)", "missing": f"CASE WHEN {number} IS NULL THEN 1 ELSE 0 END"}
        covariates = [Covariate(column, sql, True, level) for level, sql in terms.items()]
        return {name: (covariates, []) for name in batch.designs}
    levels = read_levels(batch, column, MAX_VALUES)
    if any(len(segment.users) > MAX_VALUES for segment in levels.values()):
        raise InputError(f"abkit.toml: the covariate {column} has over {MAX_VALUES} values. Group them, or remove it.")
    return {name: _named_levels(column, segment) for name, segment in levels.items()}


def _is_from_before(batch: Batch, config: Config, column: str, segment: SegmentColumn) -> bool:
    users = sum(counts.total() for counts in segment.users.values())
    if segment.unfit or segment.varying or segment.band or segment.known < users / 2:
        return False
    # A column that differs between the variants may have been filled in afterwards, and would absorb the effect.
    for levels in () if batch.clustered else segment.by_phase.values():
        variants = sorted(set().union(*levels.values()))
        table = sorted(([counts[variant] for variant in variants] for counts in levels.values()), key=sum)
        if len(variants) > 1 and (p_value := independence(table)) is not None and p_value < UNEVEN:
            return False
    if traits.is_surely_background(column):
        return True
    timed = batch.log.has_times(column)
    return config.users.segments is not None or (timed and segment.checks_split and not traits.is_standing(column))


def find_covariates(
    batch: Batch, config: Config, segments: Mapping[str, Mapping[str, SegmentColumn]], units: Mapping[str, int]
) -> tuple[dict[str, tuple[Covariate, ...]], dict[str, list[Cut]]]:
    """Those that the settings name, or else the segments that were known before entry; and what limits left out.

    One query serves all experiments, so one with fewer covariates than another is filled up with zeros.
    """
    chosen: dict[str, list[Covariate]] = {name: [] for name in batch.designs}
    cuts: dict[str, list[Cut]] = {name: [] for name in batch.designs}
    if not config.statistics.cuped:
        return {}, cuts
    for column in named_covariates(batch.log, config):
        for name, (covariates, left_out) in _named(batch, column).items():
            chosen[name] += covariates
            cuts[name] += left_out
    for name in chosen if config.statistics.covariates is None and batch.log.follows_people else ():
        usable = {
            c: segment for c, segment in segments.get(name, {}).items() if _is_from_before(batch, config, c, segment)
        }
        levels = [level for column, segment in usable.items() for level in _levels(column, segment, False)]
        limit = min(MAX_LEVELS_UNASKED, units[name] // UNITS_PER_LEVEL)
        chosen[name] = levels[:limit]
        if beyond := tuple(dict.fromkeys(level.column for level in levels[limit:])):
            cuts[name].append(Cut("covariates", MAX_LEVELS_UNASKED, beyond))
    if batch.clustered:
        # A unit's sum of a covariate mostly tells its size, unless that is there too.
        chosen = {name: covariates and [*covariates, Covariate("", "1")] for name, covariates in chosen.items()}
    most = max(map(len, chosen.values()), default=0)
    zero = Covariate("", "0")
    padded = {name: (*covariates, *[zero] * (most - len(covariates))) for name, covariates in chosen.items()}
    return padded, cuts
