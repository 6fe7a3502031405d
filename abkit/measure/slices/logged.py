"""What one of the log's own columns describes: users as they were at entry, or impressions."""

from dataclasses import replace

from abkit.engine.files import query_sql, view_sql
from abkit.errors import InputError
from abkit.events.date_columns import as_timestamp
from abkit.measure.segments import user_ids_among
from abkit.measure.slices.column import TYPES, Column, Whole
from abkit.measure.slices.outcomes import refusal, sign_of_outcome, vouching
from abkit.metrics.segment_columns import MAX_VARYING, known_column, named_covariates, segment_column, varies_column
from abkit.names import plain_name
from abkit.quoting import identifier, literals
from abkit.results.analysis import IS_NEW
from abkit.schema import traits

AT_ENTRY = "_at_entry"
NAMES_USERS = "{} names users, and no slice does. To leave some out, set users.exclude; to list them, run abkit users."
# A column is known at entry if it is for this share of the users who have a value.
MIN_KNOWN = 0.95
# With fewer values that only one user has, a column is just small.
MIN_UNIQUE = 20


def logged_column(whole: Whole, name: str, at_entry: bool) -> Column:
    """A column that changes within users describes impressions, unless its value `at_entry` is asked for."""
    column = _of_users(whole, name)
    spans = {"value": segment_column(name), "varies": varies_column(name), "known": known_column(name)}
    query = query_sql("slices/column_values", users=whole.users(column), **spans)
    [(valued, changed, known, unique)] = whole.batch.engine.rows(query)
    if _names_users(whole, name, column, valued, unique):
        raise InputError(NAMES_USERS.format(name))

    varies, is_late = changed > MAX_VARYING * valued, known < MIN_KNOWN * valued
    if varies or at_entry:
        column = replace(column, note=f"Each user counts with the {name} that they had at entry.")
    if at_entry:
        column = replace(column, name=name + AT_ENTRY)
    if _is_vouched_for(whole, name):
        return column
    is_fixed = traits.is_surely_background(name) or traits.is_trait(name) or traits.is_past(name) or name == IS_NEW
    is_served = varies or traits.is_place(name) or (is_late and not is_fixed)
    if is_served and not at_entry and _is_on(whole, name, "impression"):
        return _of_impressions(whole, name, _why_of_impressions(whole, name, is_fixed, varies))
    if is_late and not (is_fixed and _is_on(whole, name, "impression", "activity")):
        raise refusal(whole, name, "users got their value only after entry")
    if (varies or traits.is_place(name)) and not is_fixed and _is_on(whole, name, "impression"):
        raise refusal(whole, name, "it describes what was shown, even at entry")
    if sign := sign_of_outcome(whole, column, is_fixed):
        raise refusal(whole, name, sign)
    return column if is_fixed else _with_caution(whole, name, column)


def _with_caution(whole: Whole, name: str, column: Column) -> Column:
    """No sign tells that the column is an outcome, but one that is spread evenly over the variants has none."""
    is_timed, is_standing = whole.batch.log.has_times(name), traits.may_have_changed(name)
    if not is_timed and (is_standing or column.kind != "text"):
        doubt = f"{name} comes from a table with no times, and the variant may have changed it."
        return replace(column, note=f"These numbers are not judged: {doubt} {vouching(whole, name)}", in_doubt=True)
    if not is_timed or is_standing:
        note = f"This takes {name} to be as it was at entry. If the export holds later values, do not rely on it."
        return replace(column, note=note)
    return column


def _names_users(whole: Whole, name: str, column: Column, valued: int, unique: int) -> bool:
    """Whether most users have a value of their own, or its commonest values are users' ids. Creators may be named."""
    if traits.creator_columns([name]):
        return False
    is_label = (column.kind == "text" or traits.is_id(name)) and not traits.groups_items(name)
    if is_label and unique > max(valued / 2, MIN_UNIQUE):
        return True
    value = segment_column(name)
    query = f"SELECT {value} FROM {whole.users(column)} WHERE {value} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
    commonest = [row[0] for row in whole.batch.engine.rows(f"{query} LIMIT {MIN_UNIQUE}")]
    return 2 * len(user_ids_among(whole.batch, commonest)) > len(commonest)


def _is_vouched_for(whole: Whole, name: str) -> bool:
    segments = map(plain_name, whole.config.users.segments or ())
    return name in (*segments, *named_covariates(whole.batch.log, whole.config))


def _of_users(whole: Whole, name: str) -> Column:
    engine, log = whole.batch.engine, whole.batch.log
    join, number = "", [*log.extras].index(name)
    if name not in whole.built.filling.segments:
        table = f"slice_column_{number}"
        whole.batch.make(table, view_sql("user_segments", segments=[name]))
        join = f"JOIN {table} USING (participant)"
    kind, value = log.extras[name], segment_column(name)
    column = Column(name, "users", kind, f"CAST({value} AS {TYPES[kind]})", (join,))
    if kind != "text":
        return column
    if not (timestamp := as_timestamp(engine, whole.users(column), value, whole.config, f"{log.where}: {name}")):
        return column
    # Reading dates takes long, so it is done once.
    table, alias = f"slice_dates_{number}", f"user_date_{number}"
    whole.batch.make(table, f"SELECT participant, {timestamp} AS {alias} FROM user_facts {join}")
    return replace(column, kind="date", sql=alias, joins=(*column.joins, f"JOIN {table} USING (participant)"))


def _is_on(whole: Whole, name: str, *events: str) -> bool:
    query = f"SELECT 1 FROM events WHERE event IN ({literals(events)}) AND {identifier(name)} IS NOT NULL LIMIT 1"
    return bool(whole.batch.engine.rows(query))


def _why_of_impressions(whole: Whole, name: str, is_fixed: bool, varies: bool) -> str:
    if is_fixed:
        return f"{name} changes within users, so this is about impressions. For users, ask about {name}{AT_ENTRY}."
    if varies or traits.is_place(name):
        return ""
    return f"{name} is known only after entry, so this is about impressions. {vouching(whole, name)}"


def _of_impressions(whole: Whole, name: str, note: str) -> Column:
    extras = whole.batch.log.extras
    alias = f"shown_value_{[*extras].index(name)}"
    return Column(name, "impressions", extras[name], alias, logged=identifier(name), note=note)
