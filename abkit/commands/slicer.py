"""Ask follow-up questions of an experiment whose views are still in the engine."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import duckdb
from msgspec.structs import replace

from abkit.analysis.effects.series import series_of
from abkit.analysis.slice import analyse_slice, scorecard_slice, unanswered
from abkit.clock import day_name
from abkit.commands.measuring import Measured
from abkit.commands.workspace import Workspace
from abkit.config.settings import MAX_AFTER_DAYS, FollowUp, names
from abkit.engine.duck import SQL_FAULTS, cause_of
from abkit.engine.expressions import all_of, filter_conditions, shown_filter
from abkit.errors import InputError, suggestion
from abkit.measure.batch import Batch
from abkit.measure.slices.column import Whole
from abkit.measure.slices.columns import Columns
from abkit.measure.slices.filters import not_running
from abkit.measure.slices.groupings import Grouping
from abkit.measure.slices.spans import read_span
from abkit.measure.slices.summaries import measure_slice
from abkit.measure.slices.values import Values
from abkit.model.metric import Metric
from abkit.model.summary import Summary
from abkit.names import plain_name
from abkit.results.analysis import Experiment, Series, SliceResult


def follow_up(
    experiment: str | None,
    where: str | Sequence[str] | None,
    by: str | Sequence[str],
    first: object,
    last: object,
    after_days: object,
    metrics: str | Sequence[str],
) -> FollowUp:
    """A question from what a command, a function or the page was given."""
    if not re.fullmatch(r"[0-9]{1,4}", str(after_days or 0)) or int(str(after_days or 0)) > MAX_AFTER_DAYS:
        raise InputError(f"--after-days: '{after_days}' is no whole number from 0 to {MAX_AFTER_DAYS}. Correct it.")
    filters = [text for text in ([where] if isinstance(where, str) else where or ()) if text.strip()]
    conditions = [condition for text in filters for condition in filter_conditions(text)]
    days = [day.date() if isinstance(day, datetime) else day for day in (first, last)]
    first_day, last_day = (str(day) if day else None for day in days)
    return FollowUp(
        experiment,
        all_of(conditions) or None,
        names(by if isinstance(by, str) else tuple(by)),
        first_day,
        last_day,
        int(str(after_days or 0)),
        names(metrics if isinstance(metrics, str) else tuple(metrics)),
    )


class Slicer:
    def __init__(self, space: Workspace, measured: Measured, summary: Summary, result: Experiment) -> None:
        has_history = space.log.follows_people and summary.total("history") > 0
        designs = {summary.design.name: summary.design}
        batch = Batch(space.engine, space.log, designs, measured.arms, has_history=has_history, made=measured.made)
        self.whole = Whole(batch, space.config, measured.built, summary)
        self.result = result
        self._currency = space.money.currency
        self.columns = Columns(self.whole)
        self._values = Values(self.columns)
        self._offered: list[Grouping] | None = None

    def ask(self, question: FollowUp) -> SliceResult:
        summary = self.whole.summary
        metrics = self._metrics(question.metrics)
        empty = unanswered(question, summary, self.result, self._currency)
        if question.is_of_everything:
            return scorecard_slice(empty, self.result, [metric.name for metric in metrics])
        with self._running():
            sliced = measure_slice(self._values, question, metrics)
        return analyse_slice(empty, sliced, summary, self.result)

    def pinned(self, question: FollowUp) -> SliceResult:
        """A question that cannot be answered, as in a week before its dates, must not cost the report."""
        try:
            return self.ask(question)
        except InputError as refusal:
            shown = replace(question, where=question.where and shown_filter(question.where))
            empty = unanswered(shown, self.whole.summary, self.result, self._currency)
            return replace(empty, notices=[], refusal=str(refusal))

    def days(self, question: FollowUp, metric: str) -> list[Series]:
        """Of one metric in the whole slice, whatever it is grouped by."""
        ungrouped, design = replace(question, by=()), self.whole.summary.design
        if ungrouped.is_of_everything or not design.timed:
            return [series for series in self.result.series if series.metric == metric]
        with self._running():
            [level] = measure_slice(self._values, ungrouped, self._metrics([metric]), by_day=True).levels
        first = day_name(read_span(question, design).first or 0)
        shown = [
            replace(series, days=[day for day in series.days if series.by == "entry" or day.day >= first])
            for series in series_of(level.summary, level.summary.metrics[0])
        ]
        return [series for series in shown if len(series.days) > 1]

    def offered(self) -> list[Grouping]:
        """The columns to choose from, each with its levels."""
        if self._offered is None:
            with self._running():
                self._offered = [self._values.of(column) for column in self.columns.offered()]
        return self._offered

    def _metrics(self, asked: Sequence[str]) -> list[Metric]:
        summary = self.whole.summary
        known = {metric.name: metric for metric in summary.ranked}
        meant = [name if name in known else plain_name(name) for name in asked]
        for name in meant:
            if name in self.result.left_out:
                raise InputError(f"{name} is left out of {self.result.name}. {self.result.left_out[name]}")
            if name not in known:
                raise InputError(f"{name}: no such metric. {suggestion(name, known)}")
        return [metric for metric in known.values() if not meant or metric.name in meant]

    @contextmanager
    def _running(self) -> Iterator[None]:
        """A filter can fail on any row. That ends the question, and leaves the logs open."""
        self.whole.batch.engine.confine()
        try:
            yield
        except duckdb.OutOfMemoryException:
            raise InputError("This question needs too much memory. Narrow it, or raise --memory-limit.") from None
        except SQL_FAULTS as error:
            raise not_running(cause_of(error)) from None
        except RuntimeError as error:
            self.whole.batch.engine.reader.pass_on_ctrl_c(error)


def with_pinned(space: Workspace, measured: Measured, summary: Summary, result: Experiment) -> Experiment:
    """The result with the answers to the questions that the settings pin."""
    questions = [question for question in space.config.slices if question.experiment in (None, result.name)]
    if not questions:
        return result
    slicer = Slicer(space, measured, summary, result)
    return replace(result, slices=[slicer.pinned(question) for question in questions])
