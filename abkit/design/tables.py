"""The small tables of sql/staging/designs.sql, which follow from the experiments' windows and filters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from abkit.clock import NEVER, day_of
from abkit.engine.files import view_sql
from abkit.model.design import Stretch, Window

Windows = Mapping[str, Window]


@dataclass(frozen=True)
class Filters:
    """SQL over a row of `facts`: whether it excludes its user, and whether it triggers each experiment.

    With `drops_users`, those in the table `doubted_users` are excluded too.
    """

    exclusion: str
    triggers: Mapping[str, str]
    keeps_crossovers: bool = False
    drops_users: bool = False


@dataclass(frozen=True)
class Period:
    """A row of `settings`."""

    experiment: str
    number: int
    start_us: int
    end_us: int
    entry: Stretch
    keep_early_assignments: bool
    needs_trigger: bool
    follows_moves: bool


def periods(name: str, window: Window, per_user: bool) -> Iterator[Period]:
    """One for the whole experiment or, where users change variant between phases, one for each phase."""
    starts = [window.start_us, *(phase.start_us for phase in window.phases[1:] if window.reentry)]
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], window.end_us], strict=True)):
        reentry = window.reentry if number else None
        yield Period(
            name,
            number,
            start,
            end,
            window.entry,
            keep_early_assignments=not per_user and not window.restarted and reentry != "exposed",
            needs_trigger=window.triggered or reentry == "active",
            follows_moves=reentry in ("active", "at once"),
        )


def _later_phases(name: str, window: Window) -> Iterator[tuple[str, int, int, int]]:
    starts = [] if window.reentry else [phase.start_us for phase in window.phases[1:]]
    for number, start in enumerate(starts, 1):
        yield name, number, start, starts[number] if number < len(starts) else NEVER


def design_tables(windows: Windows, filters: Filters, per_user: bool, zone: str) -> dict[str, str]:
    """The query for each table. With no windows, every experiment of the log runs throughout it."""
    named = windows.items()
    on_any_row = {name: "true" for name, window in named if window.reentry == "active"}
    values: dict[str, dict[str, object]] = {
        "settings": {
            "periods": [period for name, window in named for period in periods(name, window, per_user)],
            "keeps_crossovers": filters.keeps_crossovers,
        },
        "other_variants": {"labels": [(name, variant) for name, window in named for variant in window.set_aside]},
        "excluded_days": {
            "days": [
                (name, day_of(gap[0], zone), gap not in window.uneven_gaps)
                for name, window in named
                for gap in window.gaps
            ]
        },
        "phases": {"phases": [phase for name, window in named for phase in _later_phases(name, window)]},
        "trigger_rows": {"triggers": on_any_row | dict(filters.triggers)},
        "filtered_users": {"exclusion": filters.exclusion},
        "dropped_users": {"drops_users": filters.drops_users},
    }
    return {name: view_sql(name, **filling) for name, filling in values.items()}
