"""The SQL in abkit.toml, checked and written over the columns of `events`."""

from collections.abc import Mapping

from abkit.engine.base import Engine
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.events.view import COLUMNS
from abkit.names import key, plain_name
from abkit.quoting import identifier

# The roles whose column has another name in `events`.
RENAMED = {"event": "event_name", "unit": "unit_id"}
# Rows on which SQL that reads a viewing can be tried before there are any.
WITH_VIEWING = (
    "(SELECT *, 0e0 AS viewing_seconds, 1e0 AS viewing_duration, false AS viewing_clicked FROM events) AS events"
)


def column_for(log: Log, name: str) -> str:
    """The column of `events` that a name means, also as the file spells it."""
    if name.lower() == "user_id":
        return log.person
    if name.lower() in (*COLUMNS, *log.extras):
        return name
    roles = {
        key(c): RENAMED.get(role, role)
        for s in log.loaded.sources
        for role, columns in s.roles.items()
        for c in columns
    }
    extras = {key(extra): extra for extra in log.extras}
    role = roles.get(key(name))
    if role in ("watch_time", "duration"):
        return plain_name(name)
    if role in COLUMNS and key(name) not in extras:
        return role
    return extras.get(key(name)) or extras.get(key(f"{name}_column")) or name


def checked_expression(
    engine: Engine, log: Log, sql: str, setting: str, type_name: str, of_viewing: Mapping[str, str] = {}
) -> str:
    """A user's SQL over one row of `events`, once it is known to run. `of_viewing` has SQL for a viewing's names."""
    from abkit.engine.expressions import check_expression, substituted

    def meant(name: str) -> str:
        return plain_name(name) if plain_name(name) in of_viewing else column_for(log, name)

    checked = check_expression(sql, setting, meant)
    if refusal := engine.refusal(checked):
        raise InputError(f"abkit.toml: {setting} does not run ({refusal}).")
    checked = substituted(checked, of_viewing) if of_viewing else checked
    trial = "SELECT CAST({} AS " + type_name + f") FROM {WITH_VIEWING if of_viewing else 'events'} LIMIT 1000"
    fault = engine.fault(trial.format(checked))
    # A column of dates is a timestamp, unless the SQL treats it as text, as in signed_up LIKE '2025-%'.
    as_text = substituted(checked, {name: f"CAST({identifier(name)} AS VARCHAR)" for name in log.dates})
    if fault and log.dates and not engine.fault(trial.format(as_text)):
        return as_text
    if fault:
        raise InputError(
            f"abkit.toml: {setting} does not run ({fault}). To see the columns, add your logs to:"
            "\n    abkit sql --query 'FROM events'"
        )
    return checked


def row_expression(engine: Engine, log: Log, sql: str, setting: str, type_name: str) -> str:
    return f"CAST({checked_expression(engine, log, sql, setting, type_name)} AS {type_name})"
