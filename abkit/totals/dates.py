"""The day of each row of totals."""

from typing import Any

from abkit.clock import DAY
from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError
from abkit.read.times import dates_in
from abkit.schema.total_names import SUMMING
from abkit.totals import yearless


def day_columns(engine: DuckEngine, roles: dict[str, Any], config: Config, label: str) -> dict[str, str]:
    """`day` counts from 1970 or from the start. `time` is the cell itself, which may be a word such as Total.

    Dates that are `yearless` get their day later, once every sheet has been read.
    """
    if not (role := next((name for name in ("timestamp", "elapsed") if name in roles), None)):
        return {}
    number = f"TRY_CAST(regexp_replace({role}, '(?i)^day ', '') AS DOUBLE)"
    rows = f"(SELECT {role} FROM totals WHERE NOT regexp_full_match({role}, '(?i){SUMMING.pattern}'))"
    if engine.rows(f"SELECT max(coalesce({number}, 1e9)) < 5000 FROM {rows}")[0][0]:
        return {"time": role, "elapsed": number, "day": f"CAST(ceil({number}) AS INTEGER)"}
    written = [text for (text,) in engine.rows(f"SELECT DISTINCT {role} FROM {rows}")]
    if written and all(map(yearless.parse, written)):
        return {"time": role, "yearless": "true"}
    serial = f"TRY_CAST({role} AS INTEGER)"
    as_date = f"CAST(DATE '1899-12-30' + {serial} AS VARCHAR)"
    stamp = f"CASE WHEN {serial} BETWEEN 20000 AND 80000 THEN {as_date} ELSE {role} END"
    if not (time := dates_in(engine.rows, rows, f"({stamp})", config.input.date_order, label)):
        raise InputError(f"{label}: its date column holds no dates. Write them like 2026-01-31.")
    return {"time": role, "day": f"CAST({time} // {DAY} AS INTEGER)"}
