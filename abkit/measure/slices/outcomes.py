"""Signs that a column of users was filled in after entry, although the log has it by then."""

from collections import Counter, defaultdict

import numpy as np

from abkit.clock import DAY
from abkit.errors import InputError, setting
from abkit.measure.leaks import EXPECTED
from abkit.measure.slices.column import Column, Whole
from abkit.metrics.builtin import counts
from abkit.quoting import identifier
from abkit.stats.counts import independence

UNEVEN = 0.001
# Up to this share of a column's dates may lie after entry, as faulty ones do.
MAX_LATER = 0.01


def vouching(whole: Whole, name: str) -> str:
    """The setting keeps the segments that there are."""
    segments = [other for other, column in whole.summary.diagnostics.segments.items() if not column.unfit]
    advice = setting("users.segments", ",".join(dict.fromkeys([*segments, name])))
    return f"If it describes users, and was fixed before entry, add {advice}"


def refusal(whole: Whole, name: str, sign: str) -> InputError:
    return InputError(
        f"The variant may have changed {name}: {sign}. A slice by it could compare different kinds of people."
        f" {vouching(whole, name)}"
    )


def sign_of_outcome(whole: Whole, column: Column, is_fixed: bool) -> str | None:
    """One that `is_fixed`, as a country is, can tell of an outcome only by who has a value."""
    if column.kind == "date" and _lies_after_entry(whole, column):
        return "many of its dates lie after entry"
    is_number = column.kind in ("integer", "number")
    level = f"{column.sql} <> 0" if is_number else column.sql
    if is_fixed or column.kind == "date":
        level = f"{column.sql} IS NULL"
    if outcome := _mirrored_outcome(whole, column, level):
        return f"it tells exactly who counts in {outcome}"
    if not is_fixed and _differs_between_variants(whole, column, level):
        return "its values are spread differently in each variant"
    return None


def _lies_after_entry(whole: Whole, column: Column) -> bool:
    later = f"count(CASE WHEN epoch_us({column.sql}) > entered_us + {DAY} THEN 1 END)"
    [(late, dated)] = whole.batch.engine.rows(f"SELECT {later}, count({column.sql}) FROM {whole.users(column)}")
    return whole.summary.design.timed and bool(late > MAX_LATER * dated)


def _mirrored_outcome(whole: Whole, column: Column, level: str) -> str | None:
    """A metric in which all of a level's users count, or none, where chance would give many exceptions."""
    log = whole.batch.log
    outcomes: dict[str, str] = {}
    for metric in (metric for metric in whole.summary.ranked if metric.terms and not metric.follow_us):
        outcomes.setdefault(metric.terms[0].fact.name, metric.label)
    if not outcomes:
        return None
    # Users who never came have no value and no outcome, and that says nothing of the column.
    came = f"{counts()['impression'].name} > 0" if "impression" in log.filled else f"{counts()['event'].name} > 1"
    hits = ", ".join(f"count(CASE WHEN {identifier(fact)} > 0 THEN 1 END)" for fact in outcomes)
    where = "true" if log.per_user or _is_on_all(whole, column) else came
    query = f"SELECT count(*), {hits} FROM {whole.users(column)} WHERE {where} GROUP BY {level}"
    table = np.array(whole.batch.engine.rows(query), dtype=float).reshape(-1, len(outcomes) + 1)
    users, with_any = table[:, :1], table[:, 1:]
    expected = users * with_any.sum(axis=0) / max(users.sum(), 1)
    is_exact = ((with_any == 0) & (expected >= EXPECTED)) | ((with_any == users) & (users - expected >= EXPECTED))
    return next((label for label, exact in zip(outcomes.values(), is_exact.any(axis=0), strict=True) if exact), None)


def _is_on_all(whole: Whole, column: Column) -> bool:
    return not whole.batch.engine.rows(f"SELECT 1 FROM {whole.users(column)} WHERE {column.sql} IS NULL LIMIT 1")


def _differs_between_variants(whole: Whole, column: Column, level: str) -> bool:
    """Users of one cluster are alike, so their counts cannot be tested."""
    if whole.batch.clustered:
        return False
    query = f"SELECT arm, entry_phase, {level}, count(*) FROM {whole.users(column)} GROUP BY 1, 2, 3"
    phases: dict[int, dict[object, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for _, variant, (phase, value, users) in whole.batch.rows(query):
        phases[phase][value][variant] = users
    for levels in phases.values():
        variants = sorted(set().union(*levels.values()))
        table = sorted(([users[variant] for variant in variants] for users in levels.values()), key=_size)
        if len(variants) > 1 and (p_value := independence(table)) is not None and p_value < UNEVEN:
            return True
    return False


def _size(users: list[int]) -> tuple[int, list[int]]:
    return sum(users), users
