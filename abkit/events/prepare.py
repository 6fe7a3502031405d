"""From `tidy_events` to `log_rows`: typed, named and screened."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from abkit.choices import Choice, Question
from abkit.config.settings import Config
from abkit.engine.base import Engine, Row
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotUnderstood, listing
from abkit.events import duplicates, identities, receipts
from abkit.events.added import Creators, Playback
from abkit.events.amounts import settle_amounts
from abkit.events.day_numbers import date_day_numbers
from abkit.events.faults import CellCount, possible_faults
from abkit.events.items import Items
from abkit.events.keys import KEY_OF, key_rows
from abkit.events.labels import Labels, settle_labels, too_many_labels
from abkit.events.load import Loaded
from abkit.events.orders import OrderLog, Settled, settle_orders
from abkit.events.projection import extra_column
from abkit.events.quantities import ExtraKind, Quantities, settle_quantities
from abkit.events.screen import screen
from abkit.events.sources import Source
from abkit.events.user_rows import steady_columns
from abkit.quoting import case, identifier, literals
from abkit.read import values
from abkit.read.table import Column
from abkit.read.times import odd_time
from abkit.schema import vendors
from abkit.schema.diagnosis import MAX_REPEATED_USERS
from abkit.schema.outcomes import Outcomes, resolve_outcomes, with_several_rows
from abkit.schema.quantities import describes_item, device_column

Variants = Literal["required", "optional", "ignored"]

TYPES = {"time_us": "BIGINT", "position": "INTEGER", "user_key": "INTEGER", "item_key": "INTEGER"}
IDS = ("item_id", "impression_id", "event_id", "order_id")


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
    # The keys that `log_rows` has beside those. Users whose ids were joined or made up get theirs later.
    keys: list[str]
    # The rows of each source, experiment, problem, event and UTC day, unless they must be counted again.
    row_days: list[Row] | None
    # Whether assignments may have been logged under several names, such as assignment and exposure.
    entries_differ: bool = False
    # The column that names a person. It is not `user_id` where they count as a new user in each time slot.
    person: str = "user_id"
    slot_us: int | None = None
    cut_at_end: bool = False
    items: Items = field(default_factory=Items)
    playback: Playback = field(default_factory=Playback)
    creators: Creators = field(default_factory=Creators)
    # The condition for each event that other rows hold as a column, such as a 0/1 `click`.
    carried: dict[str, str] = field(default_factory=dict)
    # SQL for the extra columns of text that users' SQL reads as times.
    dates: dict[str, str] = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=Outcomes)
    # The logged names of events that are no sign of the user, and the unknown ones that count as one.
    passive: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    bad_cells: list[CellCount] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    @property
    def follows_people(self) -> bool:
        """Whether a person is one user for the whole log, so that they have a past and can return."""
        return self.person == "user_id"

    def has_times(self, extra: str) -> bool:
        """Whether every table with this column says when its value held."""
        sources = [source for source in self.loaded.sources if f"x_{extra}" in source.stored]
        return not self.per_user and all("timestamp" in source.roles for source in sources)


def prepare(engine: Engine, loaded: Loaded, config: Config, variants: Variants, items: Items) -> Log:
    """Where variants are ignored, or optional and absent, all rows belong to one variant of one experiment."""
    sources = [source for source in loaded.sources if source.stored]
    where = listing(sorted({source.file for source in sources}), 3)
    stored = {name for source in sources for name in source.stored}
    one_variant = variants == "ignored" or (variants == "optional" and "variant" not in stored)
    present = stored | {key for name, key in KEY_OF.items() if name in stored}

    def column(name: str) -> str:
        if one_variant and name in ("variant", "experiment"):
            return "'all'"
        return identifier(name) if name in present else f"CAST(NULL AS {TYPES.get(name, 'VARCHAR')})"

    if not key_rows(engine, stored):
        raise too_many_labels(where)
    said = [line for source in loaded.sources for line in source.inferred]
    vendor_events = vendors.event_names({source.preset for source in sources})
    labels = settle_labels(engine, column, config, where, vendor_events, stored & {"click", "purchase"})
    choices = [choice for source in sources for choice in source.choices] + labels.events.choices
    if not labels.total("rows"):
        raise InputError(f"{where}: no rows could be read. Check the export.")
    if not labels.experiments:
        headers = listing(sorted({name for source in sources for name in source.found}), 20)
        raise NotUnderstood(
            f"{where}: no variant column with values (found: {headers}). Set columns.variant in abkit.toml, add an"
            " assignments file, or set input.variant_from_file_name = true."
        )
    per_user = all(source.shape != "events" for source in sources)
    row_units = not stored & {"user_id", "device_id"}
    quantities = settle_quantities(engine, sources, config, per_user, where, items)

    typed = _typed_columns(column, stored, labels, quantities)
    relation = "tidy_events"
    times, time_text = ["time_us"], "time_text"
    if any(source.day_numbers for source in sources):
        dated, note, choice = date_day_numbers(engine, sources, config)
        numbered = literals(source.id for source in sources if source.day_numbers)
        times, time_text = [dated, "time_us"], f"(CASE WHEN source NOT IN ({numbered}) THEN time_text END)"
        said, choices = [*said, note], [*choices, choice]
    if labels.total("time_text"):
        odd = odd_time(engine.rows, relation, time_text, config.input.date_order, config.stamp_zone, where)
        typed["time_us"] = f"coalesce({', '.join(times)}, {odd})"
    device = "device_id" if "device_id" in stored else None
    lacks_users = not row_units and not per_user and labels.total("user_id") < labels.total("rows")
    if not device and lacks_users and "device_id" not in config.columns and (name := device_column(quantities.extras)):
        device = values.label(Column(extra_column(name)))
        choices.append(Choice("device_id column", name, "certain", "columns.device_id"))
        said.append(f"device_id is read from the column {name}.")
    if device:
        relation = _stitch_devices(engine, column("user_id"), device)
        typed["user_id"] = f"coalesce({column('user_id')}, known_user, {device})"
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
    keeps_users = not row_units and typed["user_id"] == column("user_id")
    key_columns = ["item_key", "user_key"] if keeps_users else ["item_key"]
    typed |= {name: column(name) for name in key_columns}
    inferred = labels.inferred + quantities.inferred + said + list(amounts.notes)

    costly = quantities.costly or bool(labels.total("time_text")) or bool(device) or "id_rank" in stored
    faults = possible_faults(sources, labels, quantities, row_units, config.doubts.bad_rows == "keep")
    if {"receipt", "user_id", "time_us", "event_id"} <= stored and (join := receipts.join_receipts(engine)):
        relation, faults = relation + join, [*faults, *receipts.FAULTS]
        inferred.append(receipts.NOTE)
    screened = screen(engine, relation, typed, faults, costly, config)
    inferred += screened.inferred
    carried, orders = _carried(sources, stored, labels), Settled()
    if "purchase" in labels.filled or "purchase" in carried:
        is_order = " OR ".join(["event = 'purchase'", *filter(None, [carried.get("purchase")])])
        amount = next((source.roles["revenue"][0] for source in sources if source.roles.get("revenue")), "")
        specified = any(source.preset for source in sources)
        orders = settle_orders(
            engine, OrderLog([*typed], quantities.extras, is_order, amount, specified), config.orders
        )
    columns = [identifier(name) for name in [*typed, *(["returned_amount"] if orders.returns else [])]]
    filled = dict(labels.filled)
    if orders.negative or orders.returns:
        filled.setdefault("refund", Counter())
    keys = [duplicates.SAME_EVENT] if labels.total("event_id") else []
    keys += [orders.repeat] if orders.repeat else []
    keys += [duplicates.SAME_USER] if per_user and not row_units and not config.input.sum_rows else []
    keys += [duplicates.same_row(columns)] if config.doubts.repeats == "drop" and not per_user and not row_units else []
    repeats = duplicates.mark_duplicates(engine, orders.relation, columns, keys)
    numbers = [name for name, kind in quantities.extras.items() if kind != "text"]
    outcomes = resolve_outcomes(numbers, quantities.flags, config.currency) if per_user else Outcomes()
    if per_user and config.input.sum_rows:
        steady = steady_columns(engine, [name for name in numbers if name not in quantities.flags])
        outcomes = with_several_rows(outcomes, numbers, steady, config.input)
    inferred += [*orders.notes, *outcomes.notes]
    if duplicates.SAME_USER in keys and repeats:
        _refuse_repeated_users(engine, sources, columns)
    if row_units:
        inferred.append("Each row is treated as its own user. If people have several rows, intervals are too narrow.")
    if device:
        inferred.append("Rows with no user id belong to the one user seen on their device, or else to the device.")
    return Log(
        loaded=loaded,
        where=where,
        experiments=labels.experiments,
        variants=labels.variants,
        filled=filled,
        stored=stored,
        extras=quantities.extras,
        per_user=per_user,
        timed=labels.timed,
        row_units=row_units,
        mappings=sorted(set(inferred)),
        columns=[name for name in columns if name not in map(identifier, key_columns)],
        keys=key_columns,
        row_days=None if repeats or orders.negative or "slot" in stored else screened.row_days,
        entries_differ=labels.entry_names > 1 or "logged_event" in stored,
        items=items,
        carried=carried,
        outcomes=outcomes,
        passive=labels.events.passive,
        unnamed=labels.events.unnamed,
        bad_cells=screened.bad_cells,
        choices=[*dict.fromkeys([*choices, *orders.choices, *outcomes.choices])],
        questions=[*labels.events.questions, *orders.questions, *outcomes.questions],
    )


def _revenue_is_paid(sources: list[Source]) -> bool:
    columns = [name for source in sources for name in source.roles.get("revenue", [])]
    return not any(map(describes_item, columns))


def _carried(sources: list[Source], stored: set[str], labels: Labels) -> dict[str, str]:
    shown, carried = "event = 'impression'", {}
    if "click" in stored:
        carried["click"] = f"{shown} AND click"
    if stored & {"watch_pct", "watch_time"} and "watch" not in labels.filled:
        carried["watch"] = f"({shown} AND watched OR event = 'click' AND watched IS NOT NULL)"
    if "purchase" in stored:
        carried["purchase"] = "event IN ('impression', 'click') AND purchase"
    elif "revenue" in stored and "purchase" not in labels.filled and _revenue_is_paid(sources):
        carried["purchase"] = "event IN ('impression', 'click') AND revenue > 0"
    return carried


def _typed_columns(
    column: Callable[[str], str], stored: set[str], labels: Labels, quantities: Quantities
) -> dict[str, str]:
    """SQL over `tidy_events` for each column of `log_rows`."""
    # A play is one even if its share watched is out of range, or its item has no duration.
    watches = [quantities.sql[name] for name in ("watch_pct", "watch_time") if name in quantities.sql]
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
        **{name: quantities.sql[name] for name in ("watch_time", "duration") if name in stored},
        **_at_bounds(labels, quantities, stored),
        **(
            {"watched": f"coalesce({', '.join(watches)}, NULL) > 0"} if watches and "watch" not in labels.filled else {}
        ),
        "currency": f"coalesce(upper({column('currency')}), {quantities.sql.get('currency', 'NULL')})",
        "layout": column("layout"),
        **{f"x_{name}": quantities.sql[f"x_{name}"] for name in quantities.extras},
    }


def _at_bounds(labels: Labels, quantities: Quantities, stored: set[str]) -> dict[str, str]:
    """The row at a play's start, or at its item's end, needs no value to say how far that is."""
    starts = dict.fromkeys(labels.events.starting, "0")
    shares = (starts | dict.fromkeys(labels.events.completing, "100")) if "watch_pct" in stored else {}
    implied = {"watch_time": starts, "watch_pct": shares, "looped_pct": shares}
    return {
        name: f"coalesce({quantities.sql[name]}, {case(labels.event_name, values, 'NULL')})"
        if values
        else quantities.sql[name]
        for name, values in implied.items()
        if name in quantities.sql
    }


def _stitch_devices(engine: Engine, user: str, device: str) -> str:
    engine.table(
        "device_users",
        f"""SELECT {device} AS device, min({user}) AS known_user FROM tidy_events
        GROUP BY 1 HAVING min({user}) = max({user})""",
    )
    return f"tidy_events LEFT JOIN device_users ON {device} = device"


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
    for source_id, rows, repeats in engine.rows(query_sql("reading/repeated_users", columns=", ".join(columns))):
        if repeats > max(MAX_REPEATED_USERS * rows, 1):
            source = by_id[source_id]
            raise NotUnderstood(
                f"{source.label}: no event column (found: {listing(source.found)}), and {repeats:,} rows repeat a user,"
                " so it is no table of users either. Set columns.event in abkit.toml, or name the file after its event."
            )
