"""Whether a log's sessions are its own ids, or stretches of activity."""

from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.measure.builtin import SIGN_OF_USER
from abkit.quoting import identifier
from abkit.schema import traits


def session_spans(engine: Engine, log: Log) -> dict[str, dict[str, str]]:
    """Ids count if most events have one."""
    names = sorted(filter(traits.is_session_id, log.extras), key=lambda name: name != "session_id")
    if not names or log.per_user:
        return {}
    session = f"CAST({identifier(names[0])} AS VARCHAR)"
    [(named, rows)] = engine.rows(f"SELECT count({session}), count(*) FROM events WHERE {SIGN_OF_USER}")
    spans = {"session_id": session, "by_gap": "false"}
    return {"sessions": spans, "marked_events": spans} if named > rows / 2 else {}
