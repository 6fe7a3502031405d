"""Whether a log's sessions are its own ids, or stretches of activity."""

from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.metrics.builtin import SIGN_OF_USER
from abkit.quoting import identifier
from abkit.schema import traits


def session_id(engine: Engine, log: Log) -> str | None:
    """SQL for a row's session, if most events have one."""
    names = sorted(filter(traits.is_session_id, log.extras), key=lambda name: name != "session_id")
    if not names or log.per_user:
        return None
    session = f"CAST({identifier(names[0])} AS VARCHAR)"
    [(named, rows)] = engine.rows(f"SELECT count({session}), count(*) FROM facts WHERE {SIGN_OF_USER}")
    return session if named > rows / 2 else None
