"""Settle how the log's text reads as numbers: amounts, flags, the watch scale and numeric extra columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from abkit.config.settings import Config, names
from abkit.engine.base import Engine
from abkit.events.items import Items
from abkit.events.projection import NUMBERS, extra_column
from abkit.events.sources import Source
from abkit.names import key, plain_name
from abkit.quoting import case, identifier, literal
from abkit.read import numbers
from abkit.read.lengths import spelled_seconds
from abkit.schema.named import columns_in_sql
from abkit.schema.playback import duration_column, listed_duration
from abkit.schema.quantities import (
    QUANTITIES,
    WatchCounts,
    is_about_orders,
    is_ratio,
    is_unit_price,
    parts_of_a_unit,
    seconds_in,
    watch_scale,
)

ExtraKind = Literal["text", "boolean", "integer", "number"]

# A column with more text than this is not a column of numbers.
MAX_BAD_SHARE = 0.1
# A file with fewer positive watch values takes the scale of the others.
ENOUGH_WATCHES = 20
# In a log with times, durations or a watch ratio, a share of up to this many times the item is a loop, and no fault.
MAX_LOOPS = 100


@dataclass(frozen=True)
class Quantities:
    """`sql` gives each number from `tidy_events`, and `unreadable` the stored columns in which some text is none.

    `flags` are the extra columns that hold only 0 and 1, or true and false.
    """

    sql: dict[str, str]
    extras: dict[str, ExtraKind]
    unreadable: dict[str, str]
    flags: set[str]
    costly: bool
    inferred: list[str]


def settle_quantities(
    engine: Engine, sources: Sequence[Source], config: Config, per_user: bool, where: str, items: Items
) -> Quantities:
    stored = sorted({name for source in sources for name in source.stored})
    candidates = [name for name in stored if name in NUMBERS or name.startswith("x_")]
    words = numbers.mostly_text(engine.rows, "tidy_events", [name for name in candidates if name not in NUMBERS])
    spellings = numbers.survey(engine.rows, "tidy_events", [name for name in candidates if name not in words])
    in_sql = {key(name) for name in columns_in_sql(config)}
    has_watches = not {"watch_pct", "watch_time"}.isdisjoint(stored)
    durations = [duration_column(name[2:] for name in stored if name.startswith("x_"))] if has_watches else []
    durations += map(plain_name, names(config.columns.get("duration", ())))
    for name, spelling in list(spellings.items()):
        # A column that no metric needs is left as text, so that it neither loses a cell nor stops the run.
        needed = per_user or key(name[2:]) in in_sql or is_about_orders(name[2:]) or name[2:] in durations
        flawed = spelling.bad > MAX_BAD_SHARE * spelling.values if needed else spelling.bad or spelling.padded
        if name not in NUMBERS and (flawed or not spelling.values or (not needed and "," in (spelling.either or ""))):
            del spellings[name]
    decimal = numbers.decimal_mark({n.removeprefix("x_"): s for n, s in spellings.items()}, config.input.decimal, where)
    sql = {name: numbers.number(identifier(name), decimal if s.unusual else None) for name, s in spellings.items()}
    for role in ("watch_time", "duration"):
        if role in spellings and spellings[role].bad:
            units = {source.id: literal(_seconds(source, role, config)) for source in sources}
            sql[role] = f"coalesce({spelled_seconds(role)} / {case('source', units, '1')}, {sql[role]})"
    unreadable = {
        name: f"{sql[name]} IS NULL AND NOT {numbers.is_empty(identifier(name))}"
        for name, spelling in spellings.items()
        if spelling.bad
    }

    extras: dict[str, ExtraKind] = {}
    for name in (name for name in candidates if name not in NUMBERS):
        if name not in spellings:
            extras[name[2:]], sql[name] = "text", extra_column(name[2:])
        elif spellings[name].binary and spellings[name].words:
            extras[name[2:]], sql[name] = "boolean", f"({sql[name]} = 1)"
        elif spellings[name].whole:
            extras[name[2:]], sql[name] = "integer", f"CAST({sql[name]} AS BIGINT)"
        else:
            extras[name[2:]] = "number"

    inferred = ["Numbers are read with a decimal comma."] if decimal == "," and not config.input.decimal else []
    if "revenue" in spellings and spellings["revenue"].unusual:
        sql["currency"] = numbers.currency("revenue")
    priced = [s.id for s in sources if is_unit_price(s.roles.get("revenue", [""])[0])]
    if priced and (quantity := next((f"x_{name}" for name in QUANTITIES if f"x_{name}" in spellings), None)):
        times = case("source", dict.fromkeys(priced, f"coalesce({sql[quantity]}, 1)"), "1")
        sql["revenue"] = f"({sql['revenue']} * {times})"
        inferred.append(f"revenue is the price times {quantity[2:]}.")
    amounts = {s.id: s.roles["revenue"][0] for s in sources if s.roles.get("revenue") and not s.preset}
    parts = {source: count for source, name in amounts.items() if (count := parts_of_a_unit(name))}
    if parts and "revenue" in sql:
        divisor = case("source", {source: str(count) for source, count in parts.items()}, "1")
        sql["revenue"] = f"({sql['revenue']} / {divisor})"
        inferred += [f"revenue is {amounts[source]} divided by {count:,}." for source, count in parts.items()]
    shares = []
    if "watch_pct" in sql:
        scales = _watch_scales(engine, sources, sql["watch_pct"], config.input.watch_scale, inferred)
        shares.append(f"round({sql['watch_pct']} * {scales}, 9)" if scales != "1" else sql["watch_pct"])
    has_lengths = "watch_time" in sql or any(durations) or listed_duration([*items.columns])
    if shares and (has_lengths or any(is_ratio(name) for s in sources for name in s.roles.get("watch_pct", ()))):
        sql["looped_pct"] = f"CASE WHEN {shares[0]} BETWEEN 0 AND {100 * MAX_LOOPS} THEN {shares[0]} END"
        shares = [f"CASE WHEN {shares[0]} BETWEEN 100 AND {100 * MAX_LOOPS} THEN 100 ELSE {shares[0]} END"]
    if "watch_time" in sql and "duration" in sql:
        units = {
            s.id: literal(100 * _seconds(s, "watch_time", config) / _seconds(s, "duration", config)) for s in sources
        }
        share = f"{sql['watch_time']} * {case('source', units, 'NULL')} / nullif({sql['duration']}, 0)"
        shares.append(f"CASE WHEN {share} > 100 THEN 100 ELSE round({share}, 9) END")
        inferred.append("watch_pct is watch time divided by duration, and at most 100.")
    if shares:
        sql["watch_pct"] = f"coalesce({', '.join(shares)}, NULL)" if len(shares) > 1 else shares[0]
    flags = {name[2:] for name, spelling in spellings.items() if spelling.binary and name not in NUMBERS}
    return Quantities(sql, extras, unreadable, flags, any(s.unusual for s in spellings.values()), inferred)


def _seconds(source: Source, role: str, config: Config) -> float:
    given = config.input.unit_of(role)
    return seconds_in(source.roles.get(role, [""])[0], given)


def in_seconds(sources: Sequence[Source], role: str, config: Config) -> str:
    """SQL for a row's `watch_time` or `duration`, whichever unit its file has."""
    units = {source.id: _seconds(source, role, config) for source in sources if role in source.roles}
    # Division gives 0.009 for 9 ms, where a product would not.
    scaled = {
        source: f"{role} / {round(1 / unit)}" if unit < 1 else f"{role} * {round(unit)}"
        for source, unit in units.items()
    }
    value = case("source", scaled, "NULL") if len({*scaled.values()}) > 1 else next(iter(scaled.values()), role)
    return f"CAST({value} AS DOUBLE)"


def _watch_scales(engine: Engine, sources: Sequence[Source], value: str, scale: int | None, inferred: list[str]) -> str:
    """SQL for the factor that turns each source's watch values into percentages."""
    if scale:
        return str(100 // scale)
    by_source = engine.rows(f"""
        SELECT source, count(*), count(CASE WHEN {value} < 1 THEN 1 END), count(CASE WHEN {value} > 1 THEN 1 END),
            count(CASE WHEN {value} > 5 THEN 1 END), count(CASE WHEN contains(watch_pct, '%') THEN 1 END)
        FROM tidy_events WHERE {value} > 0 GROUP BY source
    """)
    names = {source.id: source.roles["watch_pct"][0] for source in sources if "watch_pct" in source.roles}
    pooled: dict[str, list[int]] = defaultdict(lambda: [0] * 5)
    for source, *counts in by_source:
        pooled[names[source]] = [a + b for a, b in zip(pooled[names[source]], counts, strict=True)]
    factors = {}
    for source, *counts in sorted(by_source):
        name = names[source]
        decisive = counts[0] >= ENOUGH_WATCHES and (counts[1] or counts[2])
        whole = watch_scale(name, WatchCounts(*(counts if decisive else pooled[name])))
        factors[source] = str(100 // whole)
        inferred.append(f"{name} is read on a scale of 0 to {whole}.")
    return case("source", factors, "1") if len(set(factors.values())) > 1 else next(iter(factors.values()), "1")
