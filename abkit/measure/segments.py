"""Which columns are segments, and the metrics within them and within other experiments' variants."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells, only
from abkit.measure.segment_columns import candidate_segments, known_column, segment_column, varies_column
from abkit.model.summary import NO_VALUE, SegmentColumn, Slice

MAX_VALUES = 200
MAX_VALUES_UNASKED = 20
# A column describes users if it changes for at most this share of them.
MAX_VARYING = 0.01


def _level(name: str) -> str:
    return f"coalesce({segment_column(name)}, '{NO_VALUE}')"


def read_levels(batch: Batch, name: str, limit: int) -> dict[str, SegmentColumn]:
    """A column in each experiment, with up to two levels more than the `limit`."""
    found: dict[str, SegmentColumn] = defaultdict(lambda: SegmentColumn({}))
    spans = {"level": _level(name), "varies": varies_column(name), "known": known_column(name), "most": limit + 2}
    rows = sorted(batch.rows(query_sql("segment_levels", **spans)), key=lambda row: row[2][1])
    for experiment, variant, (phase, level, users, changed, known) in rows:
        own = found[experiment]
        for levels in (own.users, own.by_phase.setdefault(phase, {})):
            levels.setdefault(level, Counter())[variant] += users
        found[experiment] = replace(own, changed=own.changed + changed, known=own.known + known)
    return dict(found)


def find_segments(batch: Batch, config: Config) -> dict[str, dict[str, SegmentColumn]]:
    asked = config.users.segments is not None
    limit = MAX_VALUES if asked else MAX_VALUES_UNASKED
    found: dict[str, dict[str, SegmentColumn]] = defaultdict(dict)
    for name in candidate_segments(batch.log, config):
        for experiment, own in read_levels(batch, name, limit).items():
            if len(own.users.keys() - {NO_VALUE}) <= limit:
                is_text = batch.log.extras[name] == "text"
                found[experiment][name] = replace(own, varying=bool(own.changed)) if asked else _judged(own, is_text)
            elif asked:
                raise InputError(f"abkit.toml: the segment {name} has over {limit} values. Group them, or remove it.")
            else:
                found[experiment][name] = SegmentColumn({}, unfit=f"over {limit} values", checks_split=False)
    return found


def _judged(column: SegmentColumn, is_text: bool) -> SegmentColumn:
    users = sum(counts.total() for counts in column.users.values())
    known = [counts for level, counts in column.users.items() if level != NO_VALUE]
    faults = {
        "one value": len(known) < 2,
        "most users have no value": sum(counts.total() for counts in known) < users / 2,
        "it mirrors the variant": all(len(counts) == 1 for counts in known) and users >= 10 * len(known),
    }
    if unfit := next((fault for fault, holds in faults.items() if holds), None):
        return replace(column, unfit=unfit, checks_split=False)
    varies = column.changed > MAX_VARYING * users
    # A number or a flag that nobody named as a segment may be an outcome, which the variant is free to move.
    return replace(column, varying=varies, unfit="it changes within users" if varies else None, checks_split=is_text)


def segment_cells(batch: Batch, watched: Metrics, segments: dict[str, dict[str, SegmentColumn]]) -> Cells:
    cells = no_cells()
    requests = {metric.name: batch.variables(watched, metric.name) for metric in distinct(watched)}
    for column in dict.fromkeys(name for own in segments.values() for name in own):
        if fit := {name: 1 for name, own in segments.items() if column in own and not own[column].unfit}:
            level = f"CASE WHEN {batch.by_arm(fit)} = 1 THEN {_level(column)} END"
            for name, own in batch.cells(requests, level, partial(Slice, "segment", column)).items():
                cells[name] |= own
    return only(cells, watched)


def overlap_cells(batch: Batch, primaries: Metrics) -> Cells:
    """Each concurrent experiment's variants, as segments of this one."""
    if len(batch.log.experiments) == 1:
        return no_cells()
    relation = f"({query_sql('overlaps')}) AS others JOIN user_facts USING (participant)"
    requests = {metric.name: batch.variables(primaries, metric.name) for metric in distinct(primaries)}
    return only(batch.cells(requests, "other_arm", lambda arm: Slice("overlap", *batch.arms[arm]), relation), primaries)
