"""A row for each participant, with all that the scorecard is computed from."""

from contextlib import suppress

from abkit.errors import InputError
from abkit.measure.batch import Batch
from abkit.measure.slices.cohorts import adjusted_cohorts, choose_users, cohort_batch
from abkit.measure.slices.column import Column, joins_of
from abkit.measure.slices.columns import DAYS_BEFORE, ENTRY_DATE, Columns
from abkit.measure.slices.spans import Span
from abkit.metrics.segment_columns import segment_column
from abkit.model.metric import Metric
from abkit.model.summary import Covariate
from abkit.names import plain_name
from abkit.quoting import identifier, literal
from abkit.results.analysis import IS_NEW


def users_query(columns: Columns) -> str:
    """It holds until the next question is asked."""
    whole = columns.whole
    described = _of_every_log(columns)
    design, span = whole.summary.design, Span(whole.summary.design.time_zone)
    batch = cohort_batch(whole, choose_users(whole, (), (), span), (), span)
    batch, summaries = adjusted_cohorts(whole, batch, [metric for metric in whole.summary.ranked if metric.is_ratio])
    [summary] = summaries.values()

    listed = {"experiment": literal(design.name), "user_id": "user_id", "variant": "variant"}
    listed |= {"unit_id": "substr(unit_id, 6)"} if design.clustered else {}
    listed |= {"phase": "entry_phase + 1"} if design.window.phases else {}
    listed |= {"entered_at": "make_timestamp(entered_us)"} if design.timed and design.window.entries_known else {}
    segments = [name for name, segment in whole.summary.diagnostics.segments.items() if not segment.unfit]
    others = {name: segment_column(name) for name in segments} | {column.name: column.sql for column in described}
    for name, sql in others.items():
        listed[_free(name, listed)] = sql
    variables = batch.variables({summary.design.name: summary.metrics}, adjusted=design.statistics.cuped)
    for metric in summary.metrics:
        names = ["numerator", "denominator", *_own_covariates(batch, metric)]
        for name, sql in zip(names, variables[metric.name], strict=False):
            listed[_free(f"{metric.name}_{name}", listed)] = f"CAST({sql} AS DOUBLE)"
    for covariate in summary.covariates:
        listed[_free(_name_of(covariate), listed)] = covariate.sql
    selected = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in listed.items())
    return f"SELECT {selected} FROM {batch.users} {joins_of(described)}"


def _of_every_log(columns: Columns) -> list[Column]:
    """Those that this log can tell."""
    described = []
    for name in (ENTRY_DATE, IS_NEW, DAYS_BEFORE):
        with suppress(InputError):
            described.append(columns.named(name))
    return [column for column in described if column.of == "users"]


def _own_covariates(batch: Batch, metric: Metric) -> list[str]:
    """In the order of `Batch.adjusters`: the sides of the metric's past, whether there is one, and its prediction."""
    past = len(batch.adjusters(metric)) - len(batch.covariate_sql) - bool(batch.predictions)
    sides = {0: [], 2: ["past", "has_past"], 3: ["past_numerator", "past_denominator", "has_past"]}
    names = sides.get(past, [f"past_{number + 1}" for number in range(past)])
    return [f"covariate_{name}" for name in (*names, *(["prediction"] if batch.predictions else []))]


def _name_of(covariate: Covariate) -> str:
    """One with no column counts a cluster's users."""
    return "_".join(filter(None, ("covariate", covariate.column or "users", plain_name(covariate.level))))


def _free(name: str, taken: dict[str, str]) -> str:
    while name.lower() in map(str.lower, taken):
        name += "_"
    return name
