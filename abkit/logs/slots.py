"""A switchback's time slots. In each, a user counts as a new one, so that the slots can be analysed as clusters."""

from dataclasses import replace
from datetime import timedelta

from abkit.clock import MINUTE, local
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.logs.prepare import Log
from abkit.logs.wide import row_columns

# Rows that are set aside by design, and are no fault of their file.
BY_DESIGN = ("in a slot's burn-in", "variant unlike its slot's")
USUAL_MINUTES = (5, 10, 15, 20, 30, 40, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1440)
# A slot's rows share its variant and its time, apart from a few at its edges.
AGREEMENT = 0.98


def is_switchback(log: Log, config: Config) -> bool:
    plans = {(plan.design == "switchback", plan.burn_in_minutes) for plan in map(config.plan, log.experiments)}
    if not any(wanted for wanted, _ in plans):
        return False
    if len(log.experiments) > 1:
        raise InputError(f"{log.where}: a switchback needs a log of its own, and this has several experiments.")
    if not log.timed:
        raise InputError(f"{log.where}: a switchback needs times. Set columns.timestamp.")
    return True


def cut_into_slots(engine: Engine, log: Log, config: Config) -> Log:
    """Make `numbered_rows` from `unfolded_rows`. A unit is one slot, or else a region that switches on a grid."""
    [(first,)] = engine.rows("SELECT coalesce(min(time_us), 0) FROM unfolded_rows WHERE problem IS NULL")
    shift = (local(first, config.time_zone).utcoffset() or timedelta()) // timedelta(microseconds=1)
    unit = "unit" if "unit" in log.stored else "'all'"
    lengths = " UNION ALL ".join(f"SELECT {minutes} AS minutes" for minutes in (0, *USUAL_MINUTES))
    fits = engine.rows(query_sql("slot_fit", shift=shift, unit=unit, lengths=lengths))
    if not fits:
        raise InputError(f"{log.where}: no row has a time, a unit and a variant. Check columns.unit.")
    units_are_slots = fits[0][1] >= AGREEMENT
    if units_are_slots:
        minutes = next((minutes for minutes, _, within in fits[1:] if within >= AGREEMENT), None)
    elif not (minutes := max((minutes for minutes, agreeing, _ in fits if agreeing >= AGREEMENT), default=None)):
        raise InputError(
            f"{log.where}: the variant does not switch at regular times within each unit. Set columns.unit to the"
            " region that was switched, or to a column that names each slot of each region."
        )
    length, burn_in = (minutes or 0) * MINUTE, round(config.plan(log.experiments[0]).burn_in_minutes * MINUTE)
    if minutes and burn_in >= length:
        raise InputError(f"abkit.toml: burn_in_minutes leaves nothing of a slot of {minutes} minutes. Lower it.")
    middle = f"first_us + (last_us - first_us) // 2 + {shift}"
    spans = {
        "slot": unit if units_are_slots else f"{unit} || ' ' || CAST((time_us + {shift}) // {length} AS VARCHAR)",
        "start": f"({middle}) // {length} * {length} - {shift}" if minutes else "first_us",
        "columns": ", ".join(name for name in row_columns(log) if name not in ("user_id", "unit", "variant")),
    }
    engine.table("numbered_rows", query_sql("slot_rows", burn_in=burn_in, **spans))
    return replace(log, stored=log.stored | {"unit"}, switchback=True, slot_us=length or None)
