"""Timestamps as people write them, as microseconds since 1970."""

from abkit.clock import DAY
from abkit.errors import NeedsSetting
from abkit.quoting import literal, literals
from abkit.read.numbers import Rows
from abkit.read.table import Column
from abkit.read.values import NO_ID, text
from abkit.read.zones import abbreviation_offsets

_NUMERIC_DATE = "^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})([^0-9]|$)"
_DATE_PARTS = "[0-9]+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_ORDERS = {"day_first": "%d-%m", "month_first": "%m-%d"}
_CLOCK = (
    "[ t,]([0-9]{1,2}):([0-9]{2})(:[0-9]{2}([.,][0-9]+)?)?[ \u202f]?([ap]m)?"
    " ?(z|utc|gmt)?(([-+][0-9]{2}):?([0-9]{2})?)?(?: utc)?$"
)
# The abbreviation of a zone after a time. The engine would take some for other zones, and refuse the rest.
_ZONE = "[0-9Mm] ([A-Z]{2,4}T|MSK|WIB|WITA)$"
# As Unix's date and Java write it: Fri Mar 08 01:59:40 CEST 2024.
_YEAR_LAST = "( [0-9]{1,2}:[0-9]{2}:[0-9]{2}( [AP]M)?( [A-Z]{3,5}| [-+][0-9]{4})?) ([0-9]{4})$"
_SPREADSHEET_DAYS = (20_000, 80_000)
_SPREADSHEET_1970 = 25_569
# SQLite's julianday counts from noon in UTC. These are the years 1968 to 2132.
_JULIAN_DAYS, _JULIAN_1970 = (2_440_000, 2_500_000), 2_440_587.5


def _instant(value: str) -> str:
    """ISO text, in the session's zone unless it has an offset."""
    return f"epoch_us(TRY_CAST({value} AS TIMESTAMPTZ))"


def _from_number(value: str) -> str:
    """Digits of a date (20160305195246), or else an epoch whose size tells its unit. Small numbers are left."""
    whole, real = f"TRY_CAST({value} AS BIGINT)", f"TRY_CAST({value} AS DOUBLE)"
    digits = f"rpad(CAST({whole} AS VARCHAR), 14, '0')"
    pieces = [f"substr({digits}, {start}, {4 if start == 1 else 2})" for start in (1, 5, 7, 9, 11, 13)]
    iso = "{} || '-' || {} || '-' || {} || ' ' || {} || ':' || {} || ':' || {}".format(*pieces)
    dated = " OR ".join(f"{real} BETWEEN {19900101 * 10**n} AND {21000101 * 10**n}" for n in (0, 4, 6))
    return (
        f"CASE WHEN {dated} THEN {_instant(iso)} WHEN {real} < 1e8 THEN NULL"
        f" WHEN {real} < 1e11 THEN CAST(round({real} * 1e6) AS BIGINT)"
        f" WHEN {real} < 1e14 THEN CAST(round({real} * 1e3) AS BIGINT)"
        f" WHEN {real} < 1e17 THEN CAST({real} AS BIGINT) WHEN {real} < 9e18 THEN coalesce({whole} // 1000,"
        f" CAST({real} / 1e3 AS BIGINT)) END"
    )


def plain_time(column: Column, zone: str) -> str:
    """SQL for the times that can be read at sight: typed, ISO or numeric. `odd_time` reads the others."""
    if column.kind == "instant" or (column.kind == "time" and zone == "UTC"):
        return f"epoch_us({column.sql})"
    if column.kind == "time":
        return f"epoch_us(CAST({column.sql} AS TIMESTAMPTZ))"
    if column.kind != "text":
        return _from_number(column.sql)
    value = f"CAST({column.sql} AS VARCHAR)"
    named_zone = f"WHEN substr({value}, -1) > '9' AND regexp_matches({value}, {literal(_ZONE)}) THEN NULL"
    readings = f"{named_zone} WHEN {value} LIKE '____-__-__%' THEN {_instant(value)} ELSE {_from_number(value)}"
    if zone == "UTC":
        # A cast that knows no zones is four times as fast, but drops an offset. These two spellings have none.
        in_utc = f"{value} LIKE '____-__-_____:__:__' OR ({value} LIKE '____-__-__T%Z' AND NOT contains({value}, ' '))"
        readings = f"WHEN {in_utc} THEN epoch_us(TRY_CAST({value} AS TIMESTAMP)) {readings}"
    return f"CASE {readings} END"


def time_text(column: Column) -> str | None:
    """SQL for the text that `odd_time` may have to read. A typed time has none."""
    return None if column.kind in ("time", "instant") else text(column, NO_ID)


def _likely_orders(rows: Rows, relation: str, first: str, second: str) -> tuple[list[str], bool]:
    """An experiment has more days than months. With many more, that is sure enough to propose."""
    [(firsts, seconds)] = rows(f"SELECT count(DISTINCT {first}), count(DISTINCT {second}) FROM {relation}")
    return [*_ORDERS] if firsts >= seconds else [*reversed(_ORDERS)], max(firsts, seconds) >= 3 * min(firsts, seconds)


def odd_time(rows: Rows, relation: str, column: str, order: str | None, zone: str, where: str) -> str:
    """SQL for the times in a text column that need the whole column to be read right."""
    real = f"TRY_CAST({column} AS DOUBLE)"
    if rows(f"SELECT 1 FROM {relation} WHERE regexp_matches({column}, {literal(_YEAR_LAST)}) LIMIT 1"):
        year, clock = (f"regexp_extract({column}, {literal(_YEAR_LAST)}, {n})" for n in (4, 1))
        column = f"(regexp_replace({column}, {literal(_YEAR_LAST)}, '') || rtrim(' ' || {year}) || {clock})"
    value = f"lower({column})"
    named = f"regexp_extract({column}, {literal(_ZONE)}, 1)"
    abbreviations = [name for (name,) in rows(f"SELECT DISTINCT {named} FROM {relation} WHERE {named} <> '' LIMIT 100")]
    for name, offset in abbreviation_offsets(abbreviations, zone, where).items() if abbreviations else ():
        value = f"regexp_replace({value}, ' {name.lower()}$', '{offset}')"

    def group(pattern: str, number: int) -> str:
        return f"regexp_extract({value}, {literal(pattern)}, {number})"

    def whole(piece: str) -> str:
        return f"TRY_CAST({piece} AS INTEGER)"

    first, second = whole(group(_NUMERIC_DATE, 1)), whole(group(_NUMERIC_DATE, 2))
    [(day_first, month_first, unsure, smallest, largest)] = rows(f"""
        SELECT count(CASE WHEN {first} BETWEEN 13 AND 31 AND {second} <= 12 THEN 1 END),
            count(CASE WHEN {second} BETWEEN 13 AND 31 AND {first} <= 12 THEN 1 END),
            min(CASE WHEN {first} <> {second} AND greatest({first}, {second}) <= 12 THEN {column} END),
            min({real}), max(CASE WHEN {real} < 1e7 THEN {real} END)
        FROM {relation} WHERE {column} IS NOT NULL
    """)
    if not order and unsure and bool(day_first) == bool(month_first):
        raise NeedsSetting(
            f"{where}: the timestamp {unsure} could be day-first or month-first. "
            'Set input.date_order = "day_first" or "month_first" in abkit.toml.',
            "input.date_order",
            *_likely_orders(rows, relation, first, second),
        )
    orders = (
        [order]
        if order
        else [name for name, n in zip(_ORDERS, (day_first, month_first or not day_first), strict=True) if n]
    )
    formats = [f"{start}-{year}" for start in (*map(_ORDERS.get, orders), "%d-%b", "%b-%d") for year in ("%y", "%Y")]
    # Only numbers and months count, so any separator, weekday or ordinal will do.
    parts = f"regexp_extract_all(regexp_replace({value}, {literal(_CLOCK)}, ''), {literal(_DATE_PARTS)}, 0)"
    date = f"try_strptime(array_to_string({parts}, '-'), [{literals([*formats, '%Y-%m-%d', '%Y-%b-%d'])}])"
    hour, half = whole(group(_CLOCK, 1)), group(_CLOCK, 5)
    clock = f"""CASE WHEN regexp_matches({value}, {literal(_CLOCK)}) THEN ' '
        || CAST(CASE {half} WHEN 'am' THEN {hour} % 12 WHEN 'pm' THEN {hour} % 12 + 12 ELSE {hour} END AS VARCHAR)
        || ':' || {group(_CLOCK, 2)} || coalesce(nullif(replace({group(_CLOCK, 3)}, ',', '.'), ''), ':00')
        || CASE WHEN {group(_CLOCK, 8)} <> '' THEN {group(_CLOCK, 8)} || ':' || substr({group(_CLOCK, 9)} || '00', 1, 2)
            WHEN {group(_CLOCK, 6)} <> '' THEN 'Z' ELSE '' END
        ELSE '' END"""
    small = f"CAST(round({real} * 1e6) AS BIGINT)"
    if largest is not None and _JULIAN_DAYS[0] <= smallest <= largest <= _JULIAN_DAYS[1]:
        small = f"CAST(round(({real} - {_JULIAN_1970}) * {DAY // 1000}) AS BIGINT) * 1000"
    if largest is not None and _SPREADSHEET_DAYS[0] <= smallest <= largest <= _SPREADSHEET_DAYS[1]:
        wall = f"make_timestamp(CAST(round(({real} - {_SPREADSHEET_1970}) * {DAY // 1000}) AS BIGINT) * 1000)"
        small = _instant(f"CAST({wall} AS VARCHAR)")
    return (
        f"CASE WHEN {real} >= 0 AND {real} < 1e7 THEN {small} WHEN {real} IS NOT NULL THEN {_from_number(column)}"
        f" ELSE {_instant(f'(CAST(CAST({date} AS DATE) AS VARCHAR) || {clock})')} END"
    )


def dates_in(rows: Rows, relation: str, value: str, order: str | None, where: str) -> str | None:
    """SQL for the times in a column of text, if nine in ten of its values are times."""
    time = plain_time(Column(value), "UTC")
    odd = f"CASE WHEN {time} IS NULL AND TRY_CAST({value} AS DOUBLE) IS NULL THEN {value} END"
    if rows(f"SELECT 1 FROM {relation} WHERE {odd} IS NOT NULL LIMIT 1"):
        time = f"coalesce({time}, {odd_time(rows, relation, f'({odd})', order, 'UTC', where)})"
    [(times, values)] = rows(f"SELECT count({time}), count({value}) FROM {relation}")
    return time if times and times >= 0.9 * values else None
