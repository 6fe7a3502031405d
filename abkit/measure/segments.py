"""Which columns are segments, and the metrics within them and within other experiments' variants."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.errors import InputError, NeedsSetting
from abkit.measure.bands import ACCOUNT_AGES, banded, quartiles
from abkit.measure.batch import Batch, Cells, Groups, Metrics, merged, no_cells
from abkit.measure.moments import moments
from abkit.metrics.segment_columns import MAX_VARYING, candidate_segments, known_column, segment_column, varies_column
from abkit.model.summary import NO_VALUE, SegmentColumn, Slice
from abkit.quoting import identifier, literals
from abkit.read import numbers
from abkit.read.times import dates_in
from abkit.schema import traits

MAX_VALUES = 200
MAX_VALUES_UNASKED = 20
# Numbers and dates with more values than this are put into bands.
MAX_UNBANDED = 12
MIN_ID_LENGTH = 4


def _level(name: str, band: str | None) -> str:
    return f"coalesce({band or segment_column(name)}, '{NO_VALUE}')"


def _bands(batch: Batch, config: Config, name: str) -> tuple[str, Sequence[str]] | None:
    """SQL for a number's quartile, or for how old a date was at entry. One from after entry may be an outcome."""
    value = segment_column(name)
    rows = batch.engine.rows
    if time := dates_in(rows, "user_facts", value, config.input.date_order, f"{batch.log.where}: {name}"):
        if batch.log.timed:
            age = f"CASE WHEN {time} <= entered_us THEN entered_us - {time} END"
            return banded(age, *ACCOUNT_AGES), ACCOUNT_AGES[1]
        [(latest,)] = rows(f"SELECT max({time}) FROM user_facts")
        return banded(f"({latest} - {time})", *ACCOUNT_AGES), ACCOUNT_AGES[1]
    number = f"CAST({value} AS DOUBLE)"
    if batch.log.extras[name] not in ("integer", "number"):
        [spelling] = numbers.survey(rows, "user_facts", [f"segment_{name}"]).values()
        if spelling.bad or not spelling.values:
            return None
        number = numbers.number(value, numbers.decimal_mark({name: spelling}, config.input.decimal, batch.log.where))
    edges, labels = quartiles(batch.engine, number, "user_facts")
    return banded(number, edges, labels), labels


def _with_bands(batch: Batch, config: Config, name: str, limit: int) -> dict[str, SegmentColumn]:
    segments = read_levels(batch, name, limit)
    asked = config.users.segments is not None
    many = any(len(segment.users.keys() - {NO_VALUE}) > MAX_UNBANDED for segment in segments.values())
    is_measure = (asked or traits.is_trait(name)) and not traits.is_id(name)
    with suppress(*(() if asked else (NeedsSetting,))):
        if many and is_measure and (bands := _bands(batch, config, name)):
            segments = read_levels(batch, name, limit, bands[0])
            return {e: replace(segment, band=bands[0], order=(*bands[1], NO_VALUE)) for e, segment in segments.items()}
    return segments


def read_levels(batch: Batch, name: str, limit: int, band: str | None = None) -> dict[str, SegmentColumn]:
    """A column in each experiment, with up to two levels more than the `limit`."""
    segments: dict[str, SegmentColumn] = defaultdict(lambda: SegmentColumn({}))
    spans = {"level": _level(name, band), "varies": varies_column(name), "known": known_column(name), "most": limit + 2}
    rows = sorted(batch.rows(batch.sql("metrics/segment_levels", **spans)), key=lambda row: row[2][1])
    for experiment, variant, (phase, level, users, changed, known) in rows:
        segment = segments[experiment]
        for levels in (segment.users, segment.by_phase.setdefault(phase, {})):
            levels.setdefault(level, Counter())[variant] += users
        segments[experiment] = replace(segment, changed=segment.changed + changed, known=segment.known + known)
    return dict(segments)


def find_segments(batch: Batch, config: Config) -> dict[str, dict[str, SegmentColumn]]:
    asked = config.users.segments is not None
    limit = MAX_VALUES if asked else MAX_VALUES_UNASKED
    segments: dict[str, dict[str, SegmentColumn]] = defaultdict(dict)
    for name in candidate_segments(batch.log, config):
        for experiment, segment in _with_bands(batch, config, name, limit).items():
            if len(segment.users.keys() - {NO_VALUE}) <= limit:
                is_text = batch.log.extras[name] == "text" and not segment.band and not _is_served(batch, name, segment)
                undated = traits.may_have_changed(name) and not batch.log.has_times(name)
                if asked:
                    segments[experiment][name] = replace(segment, varying=bool(segment.changed))
                else:
                    segments[experiment][name] = _judged(replace(segment, undated=undated), is_text)
            elif asked:
                raise InputError(f"abkit.toml: the segment {name} has over {limit} values. Group them, or remove it.")
            else:
                segments[experiment][name] = SegmentColumn({}, unfit=f"over {limit} values", checks_split=False)
    return segments if asked else _without_ids(batch, segments)


def _without_ids(batch: Batch, segments: dict[str, dict[str, SegmentColumn]]) -> dict[str, dict[str, SegmentColumn]]:
    """A column such as `referred_by` may have few values, and each of them a user's id."""
    columns = [column for of_experiment in segments.values() for column in of_experiment.values()]
    ids = user_ids_among(batch, {level for column in columns for level in column.users})
    for of_experiment in segments.values():
        for name, column in of_experiment.items():
            if 2 * len(ids & column.users.keys()) > len(column.users.keys() - {NO_VALUE}):
                of_experiment[name] = SegmentColumn({}, unfit="it holds user ids", checks_split=False)
    return segments


def user_ids_among(batch: Batch, values: Collection[str]) -> set[str]:
    """A number or a short word may equal an id by chance, and is taken for none."""
    texts = sorted(value for value in values if len(value) >= MIN_ID_LENGTH and not value.isdigit())
    query = f"SELECT user_id FROM user_keys WHERE user_id IN ({literals(texts)})"
    return {user for (user,) in batch.engine.rows(query)} if texts else set()


def _is_served(batch: Batch, name: str, column: SegmentColumn) -> bool:
    """Whether the variant may have chosen the value at entry, as it does the surface of the first impression."""
    varies = column.changed > MAX_VARYING * sum(counts.total() for counts in column.users.values())
    if traits.is_background(name) or not (varies or traits.is_place(name)):
        return False
    shown = f"SELECT 1 FROM events WHERE event = 'impression' AND {identifier(name)} IS NOT NULL LIMIT 1"
    return "impression" in batch.log.filled and bool(batch.engine.rows(shown))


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


def segment_cells(batch: Batch, metrics: Metrics, segments: dict[str, dict[str, SegmentColumn]]) -> Cells:
    parts = []
    for column in dict.fromkeys(column for columns in segments.values() for column in columns):
        if fit := {name: 1 for name, columns in segments.items() if column in columns and not columns[column].unfit}:
            level = f"CASE WHEN {batch.by_arm(fit)} = 1 THEN {_level(column, segments[min(fit)][column].band)} END"
            parts.append(moments(batch, metrics, by=Groups(level, partial(Slice, "segment", column))))
    return merged(*parts)


def overlap_cells(batch: Batch, metrics: Metrics) -> Cells:
    """Each concurrent experiment's variants, as segments of this one."""
    if len(batch.log.experiments) == 1:
        return no_cells()
    join = f"JOIN ({query_sql('metrics/overlaps')}) AS others USING (participant)"
    return moments(batch, metrics, by=Groups("other_arm", lambda arm: Slice("overlap", *batch.arms[arm]), join))
