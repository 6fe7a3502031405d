"""The users of a slice. Each level is measured as an experiment of its own, by the code that makes the scorecard."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from abkit.clock import DAY
from abkit.design.designs import count_entries
from abkit.engine.files import query_sql, view_sql
from abkit.measure.batch import Batch
from abkit.measure.predictions import with_predictions
from abkit.measure.slices.column import Whole
from abkit.measure.slices.filters import Condition, columns_in, joined
from abkit.measure.slices.groupings import Grouping, crossed_code
from abkit.measure.slices.spans import Span
from abkit.measure.summaries import Summaries, with_covariates
from abkit.measure.usable import count_events, winsorised
from abkit.metrics.variables import around_gaps
from abkit.model.metric import Fact, Metric
from abkit.model.summary import Summary
from abkit.quoting import case

# The view from which `user_totals` takes the facts that have no SQL of their own.
WRITTEN_OUT = {"orders": "sales", "distinct_items": "sales", "sessions": "sessions"}


def level_name(level: int) -> str:
    return f"level {level}"


def choose_users(whole: Whole, conditions: Sequence[Condition], groupings: Sequence[Grouping], span: Span) -> list[int]:
    """Make the table `slice_users`, and give the levels that have any."""
    variants = whole.summary.design.variants
    query = query_sql(
        "slices/users",
        users=whole.users(*columns_in(conditions), *(grouping.column for grouping in groupings)),
        where=f"{joined(conditions)} AND {span.users}",
        level=crossed_code(groupings, [grouping.code for grouping in groupings]),
        place=case("variant", {variant: str(place) for place, variant in enumerate(variants)}, "NULL"),
        variants=len(variants),
    )
    whole.batch.engine.scratch_table("slice_users", query)
    return sorted(level for (level,) in whole.batch.engine.rows("SELECT DISTINCT user_level FROM slice_users"))


def cohort_batch(whole: Whole, levels: Sequence[int], facts: Sequence[Fact], span: Span) -> Batch:
    """The users of `slice_users`, with these facts counted in the span alone."""
    engine, design = whole.batch.engine, whole.summary.design
    engine.scratch_view("slice_days", f"SELECT * FROM user_days WHERE {span.events}")
    recounted = [fact.name for fact in facts] if span.cuts_events else []
    if recounted:
        engine.scratch_table("slice_totals", _totals(whole, facts, span))
    engine.scratch_view("slice_facts", query_sql("slices/facts", recounted=recounted, end_us=span.end_us))
    design = replace(design, log_end_us=min(design.log_end_us, span.end_us - 1))
    designs = {level_name(level): replace(design, name=level_name(level)) for level in levels}
    arms = {
        level * len(design.variants) + place: (level_name(level), variant)
        for level in levels
        for place, variant in enumerate(design.variants)
    }
    return Batch(
        engine,
        whole.batch.log,
        designs,
        arms,
        has_history=whole.batch.has_history,
        leaks=dict.fromkeys(designs, whole.summary.diagnostics.leaks),
        facts="slice_facts",
        draws="slice_users",
        days="slice_days",
        during=span.events,
    )


def _totals(whole: Whole, facts: Sequence[Fact], span: Span) -> str:
    engine = whole.batch.engine
    needed = {"user_days", *(WRITTEN_OUT.get(fact.name) if fact.over == "user_totals" else fact.over for fact in facts)}
    engine.scratch_view("slice_sales", f"SELECT * FROM sales WHERE {span.events}")
    began = f"entered_us + started_at BETWEEN {span.start_us} AND {span.end_us - 1}"
    engine.scratch_view(
        "slice_sessions",
        f"SELECT participant, pre FROM sessions JOIN participants USING (participant)"
        f" WHERE started_at >= {span.after_days * DAY} AND {began}",
    )
    marks = "marked_events"
    if marks in needed:
        # A funnel's steps must all lie in the span, so the events are chosen before they are marked.
        engine.scratch_view("slice_events", f"SELECT * FROM user_events WHERE {span.events}")
        marked = whole.built.filling.queries([marks])[marks]
        marks = f"(WITH user_events AS (SELECT * FROM slice_events) SELECT * FROM (\n{marked}\n) AS marked) AS marked"
    engine.scratch_view("slice_marks", f"SELECT * FROM {marks}")
    sources = {"user_days": "slice_days", "sales": "slice_sales", "sessions": "slice_sessions"}
    return query_sql(
        "slices/totals",
        sources=sources | {"marked_events": "slice_marks"},
        needed=needed,
        recounted=[fact.name for fact in facts],
        user_totals=view_sql("user_totals", facts=facts, facts_over=lambda view: [f for f in facts if f.over == view]),
    )


def adjusted_cohorts(whole: Whole, batch: Batch, metrics: Sequence[Metric]) -> tuple[Batch, Summaries]:
    """The batch with all that CUPED adjusts for in each level, and their summaries, which have no cells yet."""
    entered = count_entries(batch.engine, batch.arms, batch.clustered, batch.facts)
    batch, known = with_covariates(batch, whole.config, entered)
    counted = count_events(batch, ())
    known = {
        name: replace(known[name], events=dict(counted[name].events), leaks=whole.summary.diagnostics.leaks)
        for name in batch.designs
    }
    windows = {name: design.window for name, design in batch.designs.items()}
    metrics = [around_gaps(metric, windows) for metric in metrics]
    usable: Mapping[str, Sequence[Metric]] = dict.fromkeys(batch.designs, metrics)
    usable = winsorised(batch, usable, whole.config.statistics.winsorize)
    batch = with_predictions(batch, whole.config, whole.built.metrics, usable, known)
    return batch, {
        name: Summary(
            design,
            tuple(usable[name]),
            whole.summary.roles,
            {},
            known[name],
            covariates=tuple(batch.covariates.get(name, ())),
            predicted=bool(batch.predictions),
        )
        for name, design in batch.designs.items()
    }
