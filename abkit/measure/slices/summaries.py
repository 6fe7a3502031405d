"""From a question to the summary of its slice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from abkit.config.settings import FollowUp
from abkit.errors import InputError, listing
from abkit.measure.batch import Batch, Groups, merged
from abkit.measure.blocks import block_sums
from abkit.measure.days import Days
from abkit.measure.items import sample_items
from abkit.measure.moments import moments
from abkit.measure.quantiles import measure_quantiles
from abkit.measure.slices.cohorts import adjusted_cohorts, choose_users, cohort_batch, level_name
from abkit.measure.slices.column import Column, Whole
from abkit.measure.slices.filters import as_written, columns_in, read_filter
from abkit.measure.slices.groupings import Grouping, levels_at
from abkit.measure.slices.rows import RowChoice, describe_rows, make_row_facts, row_totals
from abkit.measure.slices.spans import Span, read_span
from abkit.measure.slices.ties import level_blocks
from abkit.measure.slices.values import Values, grouping_within
from abkit.measure.summaries import Summaries
from abkit.metrics.builtin import counts
from abkit.model.metric import Fact, Metric
from abkit.model.slices import MIX, LevelSummary, SliceSummary
from abkit.model.summary import Slice, Summary

MAX_GROUPINGS, MAX_CELLS = 2, 200
ITEMLESS = "Some {}s name no item, so they count only in the level (none)."


@dataclass(frozen=True)
class Cell:
    """A summary, with the crossed codes of its users' level and of its rows' level."""

    users: int
    rows: int
    summary: Summary


def measure_slice(values: Values, question: FollowUp, wanted: Sequence[Metric], by_day: bool = False) -> SliceSummary:
    """Those of the `wanted` metrics that the slice can give. With `by_day` and no groupings, their days too."""
    whole = values.columns.whole
    span = read_span(question, whole.summary.design)
    conditions = read_filter(question.where, values.columns)
    grouped = _grouped_columns(values, question.by)
    misspelt = values.misspelt(conditions)
    columns = [*columns_in(conditions), *grouped]
    describe_rows(whole, columns)
    groupings = [grouping_within(whole, column, conditions) for column in grouped]
    of_users = [grouping for grouping in groupings if grouping.column.of == "users"]
    choice = RowChoice([one for one in conditions if not one.of_users], [g for g in groupings if g not in of_users])
    metrics, left_out = _usable(whole, wanted, span, choice)

    user_levels = choose_users(whole, [one for one in conditions if one.of_users], of_users, span)
    if not user_levels:
        raise _empty("No user is", as_written(conditions), span, misspelt)
    _refuse_many(len(user_levels))
    facts = [*dict.fromkeys(term.fact for metric in metrics for term in metric.terms)]
    facts = [*dict.fromkeys([*facts, counts()["impression"]])] if choice else facts
    batch = cohort_batch(whole, user_levels, facts, span)
    row_levels = make_row_facts(whole, choice, facts, span) if choice else [0]
    if not row_levels:
        raise _empty("Nothing is", as_written(conditions), span, misspelt)
    _refuse_many(len(user_levels) * len(row_levels))

    batch, summaries = adjusted_cohorts(whole, batch, metrics)
    if choice:
        cells = _of_rows(batch, summaries, user_levels, row_levels)
    else:
        summaries = _of_users(whole, batch, summaries)
        cells = [Cell(level, 0, summaries[level_name(level)]) for level in user_levels]
    if by_day:
        cells = [_with_days(batch, cells[0], choice, facts, span)]
    levels = _in_order(cells, groupings, of_users, choice.groupings)
    keys = [(cell.users, cell.rows) for cell, _ in levels]
    notes = [column.note for column in columns if column.note]
    return SliceSummary(
        [level for _, level in levels],
        level_blocks(whole, batch, summaries, keys, bool(choice)),
        left_out,
        [*misspelt, *dict.fromkeys(notes), *_itemless(whole, choice, metrics)],
        any(column.in_doubt for column in columns),
    )


def _grouped_columns(values: Values, names: Sequence[str]) -> list[Column]:
    columns = [*dict.fromkeys(map(values.columns.named, names))]
    if len(columns) > MAX_GROUPINGS:
        raise InputError(f"A slice can be grouped by {MAX_GROUPINGS} columns at most. Filter on the others.")
    return columns


def _usable(
    whole: Whole, wanted: Sequence[Metric], span: Span, choice: RowChoice
) -> tuple[list[Metric], dict[str, str]]:
    obstacles = {metric.name: span.obstacle(metric) or choice.obstacle(metric, whole.batch.log) for metric in wanted}
    left_out = {name: obstacle for name, obstacle in obstacles.items() if obstacle}
    metrics = [metric for metric in wanted if metric.name not in left_out]
    if not metrics:
        notes = [column.note for column in choice.columns if column.note]
        reasons = [*dict.fromkeys(left_out.values()), *notes]
        raise InputError(f"This slice cannot give {listing(left_out, 3)}. {' '.join(reasons)}")
    return metrics, left_out


def _empty(start: str, written: str, span: Span, misspelt: Sequence[str]) -> InputError:
    is_dated = span.first is not None or span.last is not None or span.after_days
    parts = [*([f"the filter {written}"] if written else []), *(["these days"] if is_dated else [])]
    advice = " ".join(misspelt) or "Widen the question."
    return InputError(f"{start} within {' and '.join(parts) or 'this slice'}. {advice}")


def _refuse_many(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"These columns have {cells:,} levels together, and a slice shows up to {MAX_CELLS}. Filter on one of them."
        )


def _of_users(whole: Whole, batch: Batch, summaries: Summaries) -> Summaries:
    metrics = {name: summary.metrics for name, summary in summaries.items()}
    phases = {name: summary.main_phase for name, summary in summaries.items()}
    cells = moments(batch, metrics, adjusted=True)
    quantiles = measure_quantiles(batch, metrics, phases)
    kinds = sorted({metric.sample for listed in metrics.values() for metric in listed if metric.spread})
    sizes = {name: summary.smallest_variant for name, summary in summaries.items()}
    samples = sample_items(batch, {kind: whole.summary.samples[kind].catalogue for kind in kinds}, sizes, phases)
    variables = batch.variables(metrics, adjusted=True)
    return {
        name: replace(
            summary,
            cells=cells[name],
            quantiles=quantiles[name],
            samples=samples[name],
            blocks=block_sums(batch, summary.design, variables),
        )
        for name, summary in summaries.items()
    }


def _of_rows(batch: Batch, summaries: Summaries, user_levels: Sequence[int], row_levels: Sequence[int]) -> list[Cell]:
    variables = batch.variables({name: summary.metrics for name, summary in summaries.items()}, adjusted=True)
    variables[MIX.name] = ["coalesce(impressions, 0)", "coalesce(all_impressions, 0)"]
    by_level = Groups("row_level", lambda level: Slice(level=level))
    measured = replace(batch, facts="slice_row_facts").cells(variables, by_level)
    cells = []
    for rows in row_levels:
        alone = replace(batch, facts=f"(FROM slice_row_facts WHERE row_level = {rows}) AS row_facts")
        for users in user_levels:
            summary = summaries[level_name(users)]
            own = {
                (metric, part._replace(level=""), variant): cell
                for (metric, part, variant), cell in measured[level_name(users)].items()
                if part.level == rows
            }
            blocks = block_sums(alone, summary.design, variables)
            cells.append(Cell(users, rows, replace(summary, cells=own, blocks=blocks)))
    return cells


def _with_days(batch: Batch, cell: Cell, choice: RowChoice, facts: Sequence[Fact], span: Span) -> Cell:
    """A metric that goes by day of entry has the slice's totals, and the others its rows by day."""
    summary = cell.summary
    if choice:
        by_day = row_totals(choice, facts, span, by_day=True)
        batch.engine.scratch_table("slice_row_days", f"SELECT *, 0 AS event_age FROM (\n{by_day}\n) AS days")
        batch = replace(batch, facts="slice_row_facts", days="slice_row_days")
    metrics = {summary.design.name: [metric for metric in summary.metrics if metric.is_ratio]}
    days = moments(batch, metrics, by=Days(), adjusted=summary.design.statistics.cuped)
    cells = merged({summary.design.name: summary.cells}, days)[summary.design.name]
    return replace(cell, summary=replace(summary, cells=cells))


def _in_order(
    cells: Sequence[Cell], groupings: Sequence[Grouping], of_users: Sequence[Grouping], of_rows: Sequence[Grouping]
) -> list[tuple[Cell, LevelSummary]]:
    """By the first column's levels, and then by the second's."""

    def codes(cell: Cell) -> list[int]:
        by_name: Mapping[str, int] = levels_at(of_users, cell.users) | levels_at(of_rows, cell.rows)
        return [by_name[grouping.column.name] for grouping in groupings]

    levels = []
    for cell in sorted(cells, key=codes):
        chosen = list(zip(groupings, codes(cell), strict=True))
        by = {grouping.column.name: grouping.labels[code] for grouping, code in chosen}
        conditions = tuple(grouping.conditions[code] for grouping, code in chosen)
        levels.append((cell, LevelSummary(by, conditions, cell.summary)))
    return levels


def _itemless(whole: Whole, choice: RowChoice, metrics: Sequence[Metric]) -> list[str]:
    """A refund of a whole order names no item, so an item's revenue is then not net of it."""
    reads_sales = any(term.fact.over in ("sales", "actions") for metric in metrics for term in metric.terms)
    filled = whole.batch.log.filled
    kinds = [
        kind for kind in ("purchase", "refund") if kind in filled and filled[kind]["item_id"] < filled[kind]["rows"]
    ]
    return [ITEMLESS.format(kind) for kind in kinds] if choice and reads_sales else []
