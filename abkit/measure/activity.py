"""Counts for the checks on logging, and for the report's pictures."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from abkit.config.settings import Config
from abkit.engine.files import query_sql, unpivoted
from abkit.events.projection import extra_column
from abkit.measure.batch import Batch
from abkit.metrics.builtin import SIGN_OF_USER, counts, linked_events
from abkit.model.summary import FUNNEL, MIN_UNASSIGNED_IDS, MIN_UNASSIGNED_SHARE, Bots, Diagnostics, Points, Unassigned
from abkit.quoting import literals
from abkit.schema import traits


def active_users(batch: Batch) -> dict[str, dict[tuple[str, int], Counter[str]]]:
    """By experiment, kind of event, day and variant. The kind "event" is any sign of the user."""
    found: dict[str, dict[tuple[str, int], Counter[str]]] = defaultdict(dict)
    query = query_sql(
        "diagnostics/active_days", kinds=", ".join(f"count(nullif({counts()[kind].name}, 0))" for kind in FUNNEL)
    )
    for name, variant, (day, *users) in batch.rows(query):
        for kind, count in zip(("event", *FUNNEL), users, strict=True):
            found[name].setdefault((kind, day), Counter())[variant] = count
    return found


def find_bots(batch: Batch) -> dict[str, Bots]:
    rows = batch.engine.rows(query_sql("diagnostics/bots"))
    return {name: Bots(int(limit), users, (odd or 0) / (events or 1)) for name, limit, users, odd, events in rows}


def unassigned_ids(batch: Batch, known: Mapping[str, Diagnostics]) -> dict[str, Unassigned]:
    """For the experiments in which they have many of the outcomes. Only then is every row's user looked up."""
    outcomes, reached = FUNNEL[1:], {name: own.reached for name, own in known.items()}
    if all(own.unassigned_rows < MIN_UNASSIGNED_IDS for own in known.values()):
        return {}

    def count(rows: str) -> dict[str, Unassigned]:
        found = batch.engine.rows(query_sql("diagnostics/unassigned_ids", rows=rows))
        return {name: Unassigned(ids, dict(zip(outcomes, each, strict=True))) for name, ids, *each in found}

    doubtful = [
        name
        for name, own in count(f"event IN ({literals(outcomes)})").items()
        if name in reached
        and any(n and n >= MIN_UNASSIGNED_SHARE * (n + reached[name][kind].total()) for kind, n in own.reached.items())
    ]
    return {name: own for name, own in count(SIGN_OF_USER).items() if name in doubtful} if doubtful else {}


def picture_points(batch: Batch) -> dict[str, dict[str, Points]]:
    """By experiment, and by the name of the query that counted them."""
    log, linked = batch.log, linked_events(batch.log.filled)
    queries = ["watch_depths"] if {"click", "watch"} <= linked else []
    queries += (
        ["shown_positions", "clicked_positions"] if "click" in linked and log.filled["impression"]["position"] else []
    )
    queries += ["closed_days", "returns"] if any(design.follows_users for design in batch.designs.values()) else []
    found: dict[str, dict[str, Points]] = {name: {query: {} for query in queries} for name in batch.designs}
    for query in queries:
        for name, variant, (at, count) in batch.rows(query_sql(f"diagnostics/{query}")):
            found[name][query][variant, int(at)] = count
    return found


def early_entries(batch: Batch) -> dict[str, float]:
    """Only a table of users can have a time that is not the entry, such as that of signing up."""
    has_table = any(source.shape == "users" for source in batch.log.loaded.sources)
    return dict(batch.engine.rows(query_sql("diagnostics/early_entries"))) if has_table else {}


def unused_times(batch: Batch, config: Config) -> list[str]:
    """The columns that may be the entry time, in tables of users that have none."""
    untimed = [
        source for source in batch.log.loaded.sources if source.shape == "users" and "timestamp" not in source.roles
    ]
    names = sorted({name[2:] for source in untimed for name in source.stored if name.startswith("x_")})
    if not names or "timestamp" in config.columns:
        return []
    columns = unpivoted(extra_column(name) for name in names)
    found = batch.engine.rows(
        query_sql("diagnostics/date_columns", sources=literals(source.id for source in untimed), **columns)
    )
    dated = {names[int(place[1:])]: dates > values / 2 for place, values, dates in found}
    return [name for name in sorted(dated) if dated[name] or traits.is_time(name)]
