"""From `events` to the views: enrol the users, then fill in and create the rest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from abkit.clock import DAY
from abkit.config.settings import Config
from abkit.design.tables import Filters, design_tables
from abkit.design.timeline import Enroller, Timeline
from abkit.engine.base import Engine
from abkit.events.added import Playback
from abkit.events.money import Money
from abkit.events.prepare import Log
from abkit.measure import views
from abkit.measure.levels import Levels, choose_levels
from abkit.metrics.builtin import builtin_metrics, linked_events
from abkit.metrics.catalogue import catalogue
from abkit.metrics.features import FEATURES, features_of
from abkit.metrics.row_sql import row_expression
from abkit.metrics.segment_columns import kept_columns
from abkit.metrics.sessions import session_id
from abkit.metrics.variables import around_gaps
from abkit.model.design import Window
from abkit.model.metric import Metric
from abkit.model.summary import Cut
from abkit.quoting import identifier, literals
from abkit.schema.named import columns_in_sql
from abkit.schema.playback import Reporting

# Printed views spell out a time zone's changes for this long after the log's end, since their table may grow.
PRINTED_AHEAD = 3650 * DAY
# What the documented columns of `events` give.
USUAL_FEATURES = {"shares", "for_sale"}


@dataclass(frozen=True)
class Built:
    """`unmet` has, for each experiment, the needs of metrics that it cannot meet whatever its counts.

    `breakdown_cuts` concern the experiments that name no breakdowns. The views were made with the `filling`.
    """

    timeline: Timeline
    metrics: list[Metric]
    unmet: dict[str, set[str]]
    breakdowns: list[Levels]
    breakdown_cuts: list[Cut]
    filling: views.Filling


class Builder:
    """Enrols the users once. The views can then be built for those who triggered, or for everyone."""

    def __init__(
        self, engine: Engine, log: Log, config: Config, money: Money, control: str | None, drops_users: bool
    ) -> None:
        self.engine, self.log, self.config, self.money = engine, log, config, money
        if config.has_sql:
            engine.confine()
        triggers = {
            name: row_expression(engine, log, trigger, "trigger", "BOOLEAN")
            for name in log.experiments
            if (trigger := config.plan(name).trigger)
        }
        self.features = features_of(engine, log)
        self.metrics = catalogue(engine, log, config, self.features)
        self.filters = Filters(
            _exclusion(engine, log, config), triggers, config.doubts.crossovers == "keep", drops_users
        )
        self.enroller = Enroller(engine, log, config, self.filters, control)
        self.timeline = self.enroller.enrol()
        self.session_id = session_id(engine, log)

    def build(self) -> Built:
        self.enroller.restore(self.timeline)
        filling = self._filling(self.timeline, kept_columns(self.log, self.config))
        self._create(filling, views.BEFORE_SHOWN)
        first_us = min((window.first_us for window in self.timeline.windows.values()), default=0)
        breakdowns, cuts = choose_levels(self.engine, self.log, self.config, first_us)
        self._create_from_shown(filling, [levels for levels in breakdowns if levels.stored])
        return Built(self.timeline, list(filling.metrics), self._unmet(self.timeline), breakdowns, cuts, filling)

    def build_outcomes(self) -> Built:
        """Only the views up to `outcomes`, for questions about single impressions."""
        self.enroller.restore(self.timeline)
        filling = self._filling(self.timeline, [])
        wanted = views.from_shown()
        self._create(filling, views.BEFORE_SHOWN)
        self._create(filling, wanted[: wanted.index("outcomes") + 1])
        return Built(self.timeline, list(filling.metrics), self._unmet(self.timeline), [], [], filling)

    def build_for_everyone(self) -> Built:
        """Users enter when they are assigned, whether or not they trigger. There are no segments or breakdowns.

        Credit and retention count from entry, so these totals do not follow from those of the users who triggered.
        """
        timeline = self.enroller.ignore_triggers()
        filling = self._filling(timeline, [])
        self._create(filling, views.BEFORE_SHOWN)
        self._create_from_shown(filling, [])
        return Built(timeline, list(filling.metrics), self._unmet(timeline), [], [], filling)

    def printed_views(self) -> dict[str, str]:
        """The query of each view, with the designs that the log shows."""
        zone = self.config.time_zone
        ahead = replace(self.timeline, last=self.timeline.last + PRINTED_AHEAD)
        # Other experiments' rows may join the table later.
        filling = replace(self._filling(ahead, kept_columns(self.log, self.config)), several_experiments=True)
        return views.printed_views(filling, design_tables(ahead.windows, self.filters, self.log.per_user, zone))

    def _filling(self, timeline: Timeline, segments: Sequence[str]) -> views.Filling:
        return views.Filling(
            metrics=[around_gaps(metric, timeline.windows) for metric in self.metrics],
            config=self.config,
            day=partial(timeline.day, zone=self.config.time_zone),
            unmet=self._unmet(timeline),
            several_experiments=len(self.log.experiments) > 1,
            passive=self.log.passive,
            segments=segments,
            session_id=self.session_id,
            has_watches="watch" in self.log.filled,
            playback=self.log.playback,
            creators=self.log.creators,
        )

    def _create_from_shown(self, filling: views.Filling, breakdowns: Sequence[Levels]) -> None:
        named = sorted(columns_in_sql(self.config) & {*self.log.extras})
        tie_break = [*(levels.code for levels in breakdowns), *map(identifier, named), "slot"]
        self._create(replace(filling, breakdowns=breakdowns, tie_break=tie_break), views.from_shown())

    def _create(self, filling: views.Filling, names: Iterable[str]) -> None:
        has_ids = any(filled["impression_id"] for filled in self.log.filled.values())
        present = {*self.features, *(["impression_id"] if has_ids else [])}
        absent = {"impression_id", "seconds", "duration"} - present
        views.create_views(self.engine, filling.queries(names), absent, filling.cached)

    def _unmet(self, timeline: Timeline) -> dict[str, set[str]]:
        lacking = {*FEATURES} - self.features
        return {name: lacking | _unmet_needs(self.log, window, self.money) for name, window in timeline.windows.items()}


def default_views() -> dict[str, str]:
    """The query of each view, for any log with the default settings."""
    config = Config()
    metrics = [metric for metric in builtin_metrics(config.definitions) if {*metric.only_with} <= USUAL_FEATURES]
    playback = Playback(has_shares=True, reporting=Reporting("cumulative"))
    filling = views.Filling(metrics, config, partial(Timeline(0, 0, {}).day, zone="UTC"), playback=playback)
    return views.printed_views(filling, design_tables({}, Filters("false", {}), False, "UTC"))


def _exclusion(engine: Engine, log: Log, config: Config) -> str:
    # The log's ids are cleaned in the same way.
    ids = [re.sub(r"^([0-9]+)\.0$", r"\1", spelled.strip()) for spelled in config.users.exclude]
    conditions = [f"{log.person} IN ({literals(ids)})"] if ids else []
    if config.users.exclude_where:
        conditions.append(row_expression(engine, log, config.users.exclude_where, "users.exclude_where", "BOOLEAN"))
    return " OR ".join(conditions) or "false"


def _unmet_needs(log: Log, window: Window, money: Money) -> set[str]:
    met = {
        "currency": not money.mixed(window.first_us, window.end_us),
        "purchase_link": "purchase" in linked_events(log.filled),
        "purchase_item": "purchase" in log.filled and log.filled["purchase"]["item_id"],
        "time": log.timed
        and log.follows_people
        and not log.row_units
        and not log.filled.keys() <= {"assignment", "profile"},
        "browsing": bool(log.filled.keys() - {"assignment", "profile", "purchase", "refund"}),
        "entry": window.entries_known and log.follows_people,
    }
    return {need for need, is_met in met.items() if not is_met}
