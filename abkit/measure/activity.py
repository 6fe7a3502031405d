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
    active: dict[str, dict[tuple[str, int], Counter[str]]] = defaultdict(dict)
    query = query_sql(
        "diagnostics/active_days", kinds=", ".join(f"count(nullif({counts()[kind].name}, 0))" for kind in FUNNEL)
    )
    for name, variant, (day, *users) in batch.rows(query):
        for kind, count in zip(("event", *FUNNEL), users, strict=True):
            active[name].setdefault((kind, day), Counter())[variant] = count
    return active


def find_bots(batch: Batch, known: Mapping[str, Diagnostics]) -> dict[str, Bots]:
    """This leaves the table `likely_bots`."""
    batch.engine.scratch_table("likely_bots", query_sql("doubts/likely_bots"))
    users: Counter[str] = Counter()
    events: Counter[str] = Counter()
    for name, _, (count, total) in batch.rows("SELECT arm, count(*), sum(all_events) FROM likely_bots GROUP BY arm"):
        users[name] += count
        events[name] += total
    return {name: Bots(users[name], events[name] / (known[name].events["event"].total() or 1)) for name in known}


def unassigned_ids(batch: Batch, known: Mapping[str, Diagnostics]) -> dict[str, Unassigned]:
    """For the experiments in which they have many of the outcomes. Only then is every row's user looked up."""
    outcomes = FUNNEL[1:]
    reached = {name: diagnostics.reached for name, diagnostics in known.items()}
    if all(diagnostics.unassigned_rows < MIN_UNASSIGNED_IDS for diagnostics in known.values()):
        return {}

    def count(rows: str) -> dict[str, Unassigned]:
        counted = batch.engine.rows(query_sql("diagnostics/unassigned_ids", rows=rows))
        return {name: Unassigned(ids, dict(zip(outcomes, each, strict=True))) for name, ids, *each in counted}

    doubtful = [
        name
        for name, unassigned in count(f"event IN ({literals(outcomes)})").items()
        if name in reached
        and any(
            n and n >= MIN_UNASSIGNED_SHARE * (n + reached[name][kind].total())
            for kind, n in unassigned.reached.items()
        )
    ]
    if not doubtful:
        return {}
    return {name: unassigned for name, unassigned in count(SIGN_OF_USER).items() if name in doubtful}


def picture_points(batch: Batch) -> dict[str, dict[str, Points]]:
    """By experiment, and by the name of the query that counted them."""
    log = batch.log
    linked = linked_events(batch.log.filled)
    queries = ["watch_depths"] if {"click", "watch"} <= linked else []
    queries += (
        ["shown_positions", "clicked_positions"] if "click" in linked and log.filled["impression"]["position"] else []
    )
    queries += ["closed_days", "returns"] if any(design.follows_users for design in batch.designs.values()) else []
    points: dict[str, dict[str, Points]] = {name: {query: {} for query in queries} for name in batch.designs}
    for query in queries:
        for name, variant, (at, count) in batch.rows(query_sql(f"diagnostics/{query}")):
            points[name][query][variant, int(at)] = count
    return points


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
    counted = batch.engine.rows(
        query_sql("diagnostics/date_columns", sources=literals(source.id for source in untimed), **columns)
    )
    dated = {names[int(place[1:])]: dates > values / 2 for place, values, dates in counted}
    return [name for name in sorted(dated) if dated[name] or traits.is_time(name)]
