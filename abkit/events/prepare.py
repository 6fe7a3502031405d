"""From `tidy_events` to `log_rows`: typed, named and screened."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from abkit.config.settings import Config
from abkit.engine.base import Engine, Row
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotUnderstood, listing
from abkit.events import duplicates, identities
from abkit.events.amounts import settle_amounts
from abkit.events.faults import possible_faults
from abkit.events.items import Items
from abkit.events.labels import Labels, settle_labels
from abkit.events.load import Loaded
from abkit.events.quantities import ExtraKind, Quantities, settle_quantities
from abkit.events.screen import screen
from abkit.events.sources import Source
from abkit.events.tidy import tidy
from abkit.quoting import identifier
from abkit.read.times import odd_time
from abkit.schema import vendors

Variants = Literal["required", "optional", "ignored"]

TYPES = {"time_us": "BIGINT", "position": "INTEGER"}
IDS = ("item_id", "impression_id", "event_id", "order_id")
# A table in which more users than this repeat is an event log whose event column was not recognised.
MAX_REPEATED_USERS = 0.1


@dataclass(frozen=True)
class Log:
    """What the later steps need to know about `log_rows`."""

    loaded: Loaded
    where: str
    experiments: list[str]
    variants: dict[str | None, set[str]]
    filled: dict[str, Counter[str]]
    stored: set[str]
    extras: dict[str, ExtraKind]
    per_user: bool
    timed: bool
    row_units: bool
    mappings: list[str]
    columns: list[str]
    # The rows of each source, experiment, problem, event and UTC day, unless they must be counted again.
    row_days: list[Row] | None
    # Whether assignments may have been logged under several names, such as assignment and exposure.
    entries_differ: bool = False
    switchback: bool = False
    slot_us: int | None = None
    cut_at_end: bool = False
    items: Items = field(default_factory=Items)


def prepare(engine: Engine, loaded: Loaded, config: Config, variants: Variants) -> Log:
    """Where variants are ignored, or optional and absent, all rows belong to one variant of one experiment."""
    sources = [source for source in loaded.sources if source.stored]
    where = listing(sorted({source.file for source in sources}), 3)
    stored = {name for source in sources for name in source.stored}
    one_variant = variants == "ignored" or (variants == "optional" and "variant" not in stored)

    def column(name: str) -> str:
        if one_variant and name in ("variant", "experiment"):
            return "'all'"
        return identifier(name) if name in stored else f"CAST(NULL AS {TYPES.get(name, 'VARCHAR')})"

    tidy(engine, stored)
    said = [line for source in loaded.sources for line in source.inferred]
    labels = settle_labels(engine, column, config, where, vendors.event_names({source.preset for source in sources}))
    if not labels.total("rows"):
        raise InputError(f"{where}: no rows could be read. Check the export.")
    if not labels.experiments:
        found = listing(sorted({name for source in sources for name in source.found}), 20)
        raise NotUnderstood(
            f"{where}: no variant column with values (found: {found}). Set columns.variant in abkit.toml, add an"
            " assignments file, or set input.variant_from_file_name = true."
        )
    per_user = all(source.shape != "events" for source in sources)
    row_units = not stored & {"user_id", "device_id"}
    quantities = settle_quantities(engine, sources, config, per_user, where)

    typed = _typed_columns(column, stored, labels, quantities)
    relation = "tidy_events"
    if labels.total("time_text"):
        odd = odd_time(engine.rows, relation, "time_text", config.input.date_order, config.stamp_zone, where)
        typed["time_us"] = f"coalesce(time_us, {odd})"
    if "device_id" in stored:
        relation = _stitch_devices(engine, column("user_id"))
        typed["user_id"] = f"coalesce({column('user_id')}, known_user, device_id)"
    amounts = settle_amounts(engine, stored, typed, config)
    relation += amounts.join
    typed |= {"revenue": amounts.revenue, "currency": amounts.currency}
    refunds = labels.filled.get("refund", Counter())
    if refunds["order_id"] and refunds["user_id"] < refunds["rows"] and "user_id" in stored:
        relation += _join_buyers(engine, labels.event)
        typed["user_id"] = f"coalesce({typed['user_id']}, order_buyer)"
    if "id_rank" in stored:
        relation += f" LEFT JOIN {identities.link_ids(engine)} ON {typed['user_id']} = linked_id"
        typed["user_id"] = f"coalesce(linked_user, {typed['user_id']})"
        said.append(identities.NOTE)
    inferred = labels.inferred + quantities.inferred + said + list(amounts.notes)

    costly = quantities.costly or bool(labels.total("time_text")) or bool(stored & {"device_id", "id_rank"})
    faults = possible_faults(sources, labels, quantities, row_units)
    screened = screen(engine, relation, typed, faults, costly, config)
    inferred += screened.inferred
    columns = [identifier(name) for name in typed]
    keys = {name for name in ("event_id", "order_id") if labels.total(name)}
    repeats = duplicates.mark_duplicates(engine, columns, keys | {"layout"} if per_user and not row_units else keys)
    if per_user and repeats:
        _refuse_repeated_users(engine, sources, columns)
    if row_units:
        inferred.append("Each row is treated as its own user. If people have several rows, intervals are too narrow.")
    if "device_id" in stored:
        inferred.append("Rows with no user id belong to the one user seen on their device, or else to the device.")
    return Log(
        loaded=loaded,
        where=where,
        experiments=labels.experiments,
        variants=labels.variants,
        filled=labels.filled,
        stored=stored,
        extras=quantities.extras,
        per_user=per_user,
        timed=labels.timed,
        row_units=row_units,
        mappings=sorted(set(inferred)),
        columns=columns,
        row_days=None if repeats or "slot" in stored else screened.row_days,
        entries_differ=labels.entry_names > 1 or "logged_event" in stored,
    )


def _typed_columns(
    column: Callable[[str], str], stored: set[str], labels: Labels, quantities: Quantities
) -> dict[str, str]:
    """SQL over `tidy_events` for each column of `log_rows`."""
    return {
        "time_us": column("time_us") if labels.timed else "CAST(0 AS BIGINT)",
        "user_id": column("user_id"),
        "event": labels.event,
        "event_name": f"coalesce(logged_event, {labels.event_name})" if "logged_event" in stored else labels.event_name,
        "experiment": labels.experiment,
        "variant": labels.variant,
        **{name: column(name) for name in (*IDS, "position", "unit")},
        "slot": "coalesce(slot, 1)" if "slot" in stored else "1",
        "slots": "greatest(coalesce(slots, 1), 1)" if "slots" in stored else "1",
        **{name: quantities.sql.get(name, "CAST(NULL AS DOUBLE)") for name in ("watch_pct", "revenue")},
        **{name: f"{quantities.sql[name]} > 0" for name in ("click", "purchase") if name in stored},
        "currency": f"coalesce(upper({column('currency')}), {quantities.sql.get('currency', 'NULL')})",
        "layout": column("layout"),
        **{f"x_{name}": quantities.sql[f"x_{name}"] for name in quantities.extras},
    }


def _stitch_devices(engine: Engine, user: str) -> str:
    engine.table(
        "device_users",
        f"""SELECT device_id AS device, min({user}) AS known_user FROM tidy_events
        GROUP BY device_id HAVING min({user}) = max({user})""",
    )
    return "tidy_events LEFT JOIN device_users ON device_id = device"


def _join_buyers(engine: Engine, event: str) -> str:
    """A refund that names its order and no user belongs to the order's buyer."""
    engine.table(
        "order_buyers",
        f"""SELECT order_id AS bought_order, min(user_id) AS order_buyer FROM tidy_events
        WHERE {event} = 'purchase' GROUP BY order_id HAVING min(user_id) = max(user_id)""",
    )
    return f" LEFT JOIN order_buyers ON CASE WHEN {event} = 'refund' THEN order_id END = bought_order"


def _refuse_repeated_users(engine: Engine, sources: list[Source], columns: list[str]) -> None:
    """A row that repeats another in every column is a plain duplicate."""
    by_id = {source.id: source for source in sources}
    for source_id, rows, repeats in engine.rows(query_sql("repeated_users", columns=", ".join(columns))):
        if repeats > max(MAX_REPEATED_USERS * rows, 1):
            source = by_id[source_id]
            raise NotUnderstood(
                f"{source.label}: no event column (found: {listing(source.found)}), and {repeats:,} rows repeat a user,"
                " so it is no table of users either. Set columns.event in abkit.toml, or name the file after its event."
            )
