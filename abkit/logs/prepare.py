"""From `raw_events` to `log_rows`: typed, named and screened."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from abkit.config import Config
from abkit.engine.base import Engine
from abkit.errors import InputError, listing
from abkit.logs import screen
from abkit.logs.labels import Labels, settle_labels
from abkit.logs.load import Loaded
from abkit.logs.quantities import ExtraKind, Quantities, settle_quantities
from abkit.logs.sources import Source
from abkit.quoting import identifier, literal, literals
from abkit.tables.times import odd_time

Variants = Literal["required", "optional", "ignored"]

TYPES = {"time_us": "BIGINT", "position": "INTEGER", "slot": "INTEGER", "slots": "INTEGER"}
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
    span: tuple[int, int]
    mappings: list[str]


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

    labels = settle_labels(engine, column, config, where)
    if not labels.total("rows"):
        raise InputError(f"{where}: no rows could be read. Check the export.")
    if not labels.experiments:
        found = listing(sorted({name for source in sources for name in source.found}), 20)
        raise InputError(
            f"{where}: no variant column with values (found: {found}). Set columns.variant in abkit.toml, add an"
            " assignments file, or set input.variant_from_file_name = true."
        )
    per_user = all(source.shape != "events" for source in sources)
    row_units = not stored & {"user_id", "device_id"}
    quantities = settle_quantities(engine, sources, config, per_user, where)
    timed = bool(labels.total("time_us") or labels.total("time_text"))

    typed = {
        "time_us": column("time_us") if timed else "CAST(0 AS BIGINT)",
        "user_id": column("user_id"),
        "event": labels.event,
        "event_name": labels.event_name,
        "experiment": labels.experiment,
        "variant": labels.variant,
        **{name: column(name) for name in (*IDS, "position", "unit")},
        "slot": f"coalesce({column('slot')}, 1)" if "slot" in stored else "1",
        "slots": f"greatest(coalesce({column('slots')}, 1), 1)" if "slots" in stored else "1",
        **{name: quantities.sql.get(name, "CAST(NULL AS DOUBLE)") for name in ("watch_pct", "revenue")},
        **{name: f"{quantities.sql[name]} > 0" for name in ("click", "purchase") if name in stored},
        "currency": f"coalesce(upper({column('currency')}), {quantities.sql.get('currency', 'NULL')})",
        "layout": column("layout"),
        **{f"x_{name}": quantities.sql[f"x_{name}"] for name in quantities.extras},
    }
    relation = "raw_events"
    if labels.total("time_text"):
        odd = odd_time(engine.rows, relation, "time_text", config.input.date_order, where)
        typed["time_us"] = f"coalesce(time_us, {odd})"
    if "device_id" in stored:
        relation = _stitch_devices(engine, column("user_id"))
        typed["user_id"] = f"coalesce({column('user_id')}, known_user, device_id)"
    inferred = labels.inferred + quantities.inferred + [line for source in loaded.sources for line in source.inferred]

    parsed = _with_problems(typed, _problems(sources, labels, quantities, typed, timed, row_units), relation)
    costly = quantities.costly or labels.total("time_text") or "device_id" in stored
    (engine.table if costly else engine.view)("parsed_rows", parsed)
    columns = [identifier(name) for name in typed]
    keys = {name for name in ("event_id", "order_id") if labels.total(name)}
    span = screen.screen(engine, columns, keys | ({"layout"} if per_user and not row_units else set()))
    screen.count_identical(engine, columns)
    if per_user:
        _refuse_repeated_users(engine, sources)
    if row_units:
        inferred.append("Each row is treated as its own user. If people have several rows, intervals are too narrow.")
    if "device_id" in stored:
        inferred.append("Rows with no user id belong to the one user seen on their device, or else to the device.")
    known = (labels.experiments, labels.variants, labels.filled, stored, quantities.extras)
    return Log(loaded, where, *known, per_user, timed, row_units, span, sorted(set(inferred)))


def _stitch_devices(engine: Engine, user: str) -> str:
    engine.table(
        "device_users",
        f"""SELECT device_id AS device, min({user}) AS known_user FROM raw_events
        GROUP BY device_id HAVING min({user}) = max({user})""",
    )
    return "raw_events LEFT JOIN device_users ON device_id = device"


def _problems(
    sources: list[Source], labels: Labels, quantities: Quantities, typed: dict[str, str], timed: bool, row_units: bool
) -> list[tuple[str, str, str]]:
    """(reason, condition, example) for each fault that this log can have, over raw columns and `typed_` ones."""
    problems = []
    if not row_units:
        headers = {name for source in sources for name in source.roles.get("user_id", [])}
        if headers and (labels.total("time_text") or not timed):
            problems.append(("repeated header", f"typed_user_id IN ({literals(sorted(headers))})", "NULL"))
        if labels.total("user_id") < labels.total("rows"):
            problems.append(("no user id", "typed_user_id IS NULL", "NULL"))
    if "" in labels.filled:
        problems.append(("no event name", "typed_event IS NULL", "NULL"))
    if labels.total("time_text"):
        problems.append(("unreadable timestamp", "typed_time_us IS NULL AND time_text IS NOT NULL", "time_text"))
    if timed and labels.total("time_us") < labels.total("rows"):
        problems.append(
            ("no timestamp", "typed_time_us IS NULL AND typed_event NOT IN ('assignment', 'profile')", "NULL")
        )
    for name, condition in quantities.unreadable.items():
        problems.append((f"{name.removeprefix('x_')} is not a number", condition, identifier(name)))
    if "watch_pct" in quantities.sql:
        example = "CAST(typed_watch_pct AS VARCHAR)"
        problems.append(("watch_pct out of range", "typed_watch_pct NOT BETWEEN 0 AND 100", example))
    if "revenue" in quantities.sql:
        problems.append(("negative revenue", "typed_revenue < 0 AND typed_event <> 'refund'", "revenue"))
        problems.append(("revenue out of range", "abs(typed_revenue) >= 1e15 OR isnan(typed_revenue)", "revenue"))
    return problems


def _with_problems(typed: dict[str, str], problems: list[tuple[str, str, str]], relation: str) -> str:
    def first(results: list[str]) -> str:
        whens = " ".join(f"WHEN {problem[1]} THEN {result}" for problem, result in zip(problems, results, strict=True))
        return f"CAST({f'CASE {whens} END' if whens else 'NULL'} AS VARCHAR)"

    inner = ", ".join(f"{sql} AS {identifier('typed_' + name)}" for name, sql in typed.items())
    outer = ", ".join(f"{identifier('typed_' + name)} AS {identifier(name)}" for name in typed)
    return f"""SELECT source, {first([literal(problem[0]) for problem in problems])} AS problem,
        {first([problem[2] for problem in problems])} AS example, {outer}
        FROM (SELECT *, {inner} FROM {relation}) AS typed"""


def _refuse_repeated_users(engine: Engine, sources: list[Source]) -> None:
    found = engine.rows(f"""
        SELECT source, count(*), count(CASE WHEN problem = '{screen.DUPLICATE}' THEN 1 END)
        FROM log_rows GROUP BY source ORDER BY source
    """)
    by_id = {source.id: source for source in sources}
    for source_id, rows, repeats in found:
        if repeats > max(MAX_REPEATED_USERS * rows, 1):
            source = by_id[source_id]
            raise InputError(
                f"{source.label}: no event column (found: {listing(source.found)}), and {repeats:,} rows repeat a user,"
                " so it is no table of users either. Set columns.event in abkit.toml, or name the file after its event."
            )
