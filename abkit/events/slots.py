"""A switchback's time slots. In each, a user counts as a new one, so that the slots can be analysed as clusters."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from abkit.clock import MINUTE, local
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.events.grid import AGREEMENT, Grid, grid_of_slots, grid_of_switches
from abkit.events.prepare import Log
from abkit.events.wide import row_columns
from abkit.quoting import literals

# Rows that are set aside by design, and are no fault of their file.
BY_DESIGN = ("in a slot's burn-in", "variant unlike its slot's")
# The grid is found from the first ten weeks of the busiest regions.
REGIONS, MINUTES = 8, 100_800


def needs_slots(log: Log, config: Config) -> bool:
    plans = {(plan.design == "switchback", plan.burn_in_minutes) for plan in map(config.plan, log.experiments)}
    if not any(wanted for wanted, _ in plans):
        return False
    if len(log.experiments) > 1:
        raise InputError(f"{log.where}: a switchback needs a log of its own, and this has several experiments.")
    if not log.timed:
        raise InputError(f"{log.where}: a switchback needs times. Set columns.timestamp.")
    return True


def _grid_of_regions(engine: Engine, regions: list[str], first: int) -> Grid | None:
    rows = engine.rows(f"SELECT * FROM slot_marks WHERE unit IN ({literals(regions)}) AND tick < {first + MINUTES}")
    variants = {variant: n for n, variant in enumerate({row[1] for row in rows})}
    counts = np.zeros((len(regions), len(variants), max((row[2] for row in rows), default=first) - first + 1))
    for region, variant, tick, count in rows:
        counts[regions.index(region), variants[variant], tick - first] = count
    return grid_of_switches(counts, first) if rows else None


def cut_into_slots(engine: Engine, log: Log, config: Config) -> Log:
    """Make `slot_rows` from `unfolded_rows`. A unit is one slot, or else a region that switches on a grid."""
    [(first,)] = engine.rows("SELECT coalesce(min(time_us), 0) FROM unfolded_rows WHERE problem IS NULL")
    shift = (local(first, config.time_zone).utcoffset() or timedelta()) // timedelta(microseconds=1)
    unit = "unit" if "unit" in log.stored else "'all'"
    engine.scratch_table("slot_marks", query_sql("reading/slot_marks", shift=shift, unit=unit))
    if not (units := engine.rows(query_sql("reading/slot_units"))):
        raise InputError(f"{log.where}: no row has a time, a unit and a variant. Check columns.unit.")
    units_are_slots = sum(row[2] for row in units) >= AGREEMENT * sum(row[1] for row in units)
    if units_are_slots:
        grid = grid_of_slots([row[3:] for row in units])
    elif not (grid := _grid_of_regions(engine, [row[0] for row in units[:REGIONS]], min(row[3] for row in units))):
        raise InputError(
            f"{log.where}: the variant does not switch at regular times within each unit. Set columns.unit to the"
            " region that was switched, or to a column that names each slot of each region."
        )
    minutes, offset = grid or (0, 0)
    shift -= offset * MINUTE
    length = (minutes or 0) * MINUTE
    burn_in = round(config.plan(log.experiments[0]).burn_in_minutes * MINUTE)
    if minutes and burn_in >= length:
        raise InputError(
            f"abkit.toml: burn_in_minutes leaves nothing of a slot of {minutes} minutes. Lower it or, if the slots are"
            " longer, set columns.unit to a column that names each slot of each region."
        )
    middle = f"first_us + (last_us - first_us) // 2 + {shift}"
    spans = {
        "slot": unit if units_are_slots else f"{unit} || ' ' || CAST((time_us + {shift}) // {length} AS VARCHAR)",
        "start": f"({middle}) // {length} * {length} - {shift}" if minutes else "first_us",
        "columns": ", ".join(
            name for name in (*row_columns(log), "item_key") if name not in ("user_id", "unit", "variant")
        ),
    }
    engine.table("slot_rows", query_sql("reading/slot_rows", burn_in=burn_in, **spans))
    return replace(log, stored=log.stored | {"unit"}, keys=["item_key"], person="person_id", slot_us=length or None)
