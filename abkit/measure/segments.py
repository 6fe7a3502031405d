"""Which columns are segments, and the metrics within them and within other experiments' variants."""

from collections import Counter, defaultdict

from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.measure.batch import Batch, Cells, Metrics, distinct, has, no_cells
from abkit.measure.segment_columns import candidate_segments, segment_column, varies_column
from abkit.model.summary import NO_VALUE, SegmentColumn, Slice

MAX_VALUES = 200
MAX_VALUES_UNASKED = 20
# A column describes users if it changes for at most this share of them.
MAX_VARYING = 0.01


def _level(name: str) -> str:
    return f"coalesce({segment_column(name)}, '{NO_VALUE}')"


def find_segments(batch: Batch, config: Config) -> dict[str, dict[str, SegmentColumn]]:
    asked = config.users.segments is not None
    limit = MAX_VALUES if asked else MAX_VALUES_UNASKED
    found: dict[str, dict[str, SegmentColumn]] = defaultdict(dict)
    for name in candidate_segments(batch.log, config):
        levels: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        varying: Counter[str] = Counter()
        query = query_sql("segment_levels", level=_level(name), varies=varies_column(name), most=limit + 2)
        for experiment, variant, (level, users, varies) in batch.rows(query):
            levels[experiment][level][variant] = users
            varying[experiment] += varies
        for experiment, own in levels.items():
            users_by_level, is_text = dict(sorted(own.items())), batch.log.extras[name] == "text"
            if len(own.keys() - {NO_VALUE}) <= limit:
                found[experiment][name] = _judged(users_by_level, varying[experiment], asked, is_text)
            elif asked:
                raise InputError(f"abkit.toml: the segment {name} has over {limit} values. Group them, or remove it.")
            else:
                found[experiment][name] = SegmentColumn({}, unfit=f"over {limit} values", checks_split=False)
    return found


def _judged(levels: dict[str, Counter[str]], varying: int, asked: bool, is_text: bool) -> SegmentColumn:
    if asked:
        return SegmentColumn(levels, bool(varying))
    users = sum(counts.total() for counts in levels.values())
    known = [counts for level, counts in levels.items() if level != NO_VALUE]
    faults = {
        "one value": len(known) < 2,
        "most users have no value": sum(counts.total() for counts in known) < users / 2,
        "it mirrors the variant": all(len(counts) == 1 for counts in known) and users >= 10 * len(known),
    }
    if unfit := next((fault for fault, holds in faults.items() if holds), None):
        return SegmentColumn(levels, unfit=unfit, checks_split=False)
    varies = varying > MAX_VARYING * users
    # A number or a flag that nobody named as a segment may be an outcome, which the variant is free to move.
    return SegmentColumn(levels, varies, "it changes within users" if varies else None, is_text)


def segment_cells(batch: Batch, watched: Metrics, segments: dict[str, dict[str, SegmentColumn]]) -> Cells:
    cells = no_cells()
    requests = {metric.name: batch.variables(watched, metric.name) for metric in distinct(watched)}
    for column in dict.fromkeys(name for own in segments.values() for name in own):
        fit = {name: 1 for name, own in segments.items() if column in own and not own[column].unfit}
        level = f"CASE WHEN {batch.by_arm(fit)} = 1 THEN {_level(column)} END"
        for experiment, name, value, variant, moments in batch.moments(requests, level) if fit else ():
            if experiment in fit and has(watched, experiment, name):
                cells[experiment][name, Slice("segment", column, value), variant] = moments
    return cells


def overlap_cells(batch: Batch, primaries: Metrics) -> Cells:
    """Each concurrent experiment's variants, as segments of this one."""
    cells = no_cells()
    if len(batch.log.experiments) > 1:
        relation = f"({query_sql('overlaps')}) AS others JOIN user_facts USING (participant)"
        requests = {metric.name: batch.variables(primaries, metric.name) for metric in distinct(primaries)}
        for experiment, name, other, variant, moments in batch.moments(requests, "other_arm", relation):
            if has(primaries, experiment, name):
                cells[experiment][name, Slice("overlap", *batch.arms[other]), variant] = moments
    return cells
