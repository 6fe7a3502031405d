"""Settle where a log has the time watched and the items' durations, and how its player reports them."""

from dataclasses import replace

from abkit.choices import Choice, Question
from abkit.config.settings import Config, check_keys, names
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.added import Playback
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.events.quantities import in_seconds
from abkit.names import plain_name
from abkit.quoting import identifier, literal
from abkit.read.lengths import spelled_seconds
from abkit.schema import playback as rules
from abkit.schema.quantities import lacks_duration, seconds_in

# A play ends after this many seconds with no row.
SILENCE = 1800
# The form is told from the users of about so many rows.
SAMPLED_ROWS = 100_000
# Two durations of one item agree within this share, or a second.
SAME_DURATION = 0.05
# Of this many rows, some should get well into their item.
MANY_PLAYS = 100


def settle_playback(engine: Engine, log: Log, config: Config) -> Log:
    if log.per_user or "watch" not in log.filled:
        return log
    watches, column = log.filled["watch"], _column(log, "watch_time")
    is_timed = "watch_time" in log.stored and (watches["watch_time"] > 0 or "watch" in log.carried)
    durations, unread = _durations(engine, log, config)
    duration = _first([f"CASE WHEN {sql} > 0 THEN CAST({sql} AS DOUBLE) END" for sql in durations.values()])
    play_id = _play_id(log, config)
    playback = Playback(
        seconds=in_seconds(log.loaded.sources, "watch_time", config) if is_timed else None,
        duration=duration,
        play_id=play_id,
        looped_pct="looped_pct" if not is_timed and identifier("looped_pct") in log.columns else None,
        has_shares="watch_pct" in log.stored,
        has_blanks=0 < watches["watch_time" if is_timed else "watch_pct"] < watches["rows"],
        has_ids=bool(play_id or watches["impression_id"]),
        reads_items="listed_" in (duration or ""),
    )
    playback = replace(playback, reporting=_reporting(engine, log, playback, column, config))
    log = replace(log, playback=playback)
    notes = [f"An item's duration is read from {name}." for name in durations if name != _column(log, "duration")]
    questions = [*filter(None, [playback.reporting.question]), *_about_units(engine, log, config, [*durations])]
    choices = []
    if not duration and unread:
        questions.append(rules.unread_duration(unread))
    elif is_timed and not playback.gives_shares and "duration" not in config.columns:
        numbers = [name for name, kind in log.extras.items() if kind in ("integer", "number")]
        listed = [name for name, held in log.items.columns.items() if held.kind == "number"]
        questions.append(lacks_duration(column, [*numbers, *listed]))
    if is_timed:
        form = playback.reporting.form
        notes.append(f"Each row of {column} is read as {rules.FORMS[form]}.")
        choices.append(Choice("form of the time watched", form, playback.reporting.basis, rules.SETTING))
    return replace(
        log, mappings=log.mappings + notes, choices=log.choices + choices, questions=log.questions + questions
    )


def _first(options: list[str]) -> str | None:
    return f"coalesce({', '.join(options)})" if len(options) > 1 else next(iter(options), None)


def _column(log: Log, role: str) -> str:
    """Its name in the files."""
    return next((name for source in log.loaded.sources for name in source.roles.get(role, ())), "")


def _durations(engine: Engine, log: Log, config: Config) -> tuple[dict[str, str], str | None]:
    """SQL for the seconds in each column that has an item's duration, and a column that is only named like one.

    A row's own comes before the catalogue's.
    """
    is_set, listed = "duration" in config.columns, log.items.columns
    named = [plain_name(name) for name in names(config.columns.get("duration", ()))]
    extra = next((name for name in named if name in log.extras), None) if is_set else rules.duration_column(log.extras)
    of_items = next((name for name in named if name in listed), None) if is_set else rules.listed_duration([*listed])
    if named and not (extra or of_items or "duration" in log.stored):
        check_keys("columns.duration", named, [*log.extras, *listed])

    def seconds(name: str, sql: str, is_text: bool) -> str:
        unit = literal(seconds_in(name, config.input.duration_unit))
        return f"coalesce({spelled_seconds(sql)}, TRY_CAST({sql} AS DOUBLE) * {unit})" if is_text else f"{sql} * {unit}"

    durations = {}
    if "duration" in log.stored:
        durations[_column(log, "duration")] = in_seconds(log.loaded.sources, "duration", config)
    if extra and log.extras[extra] != "boolean":
        value = seconds(extra, extra_column(extra), log.extras[extra] == "text")
        value = f"CASE WHEN event IN ('impression', 'click', 'watch') THEN {value} END"
        if _has_any(engine, value, "numbered_rows") and (is_set or _is_the_items(engine, value)):
            durations[f"the column {extra}"] = value
    if of_items and listed[of_items].kind != "date":
        value = f"({seconds(of_items, listed[of_items].sql, listed[of_items].kind == 'text')})"
        if _has_any(engine, value, "item_columns"):
            durations[f"the items' {of_items}"] = value
    return durations, extra or of_items


def _has_any(engine: Engine, value: str, rows: str) -> bool:
    return bool(engine.rows(f"SELECT 1 FROM {rows} WHERE {value} > 0 LIMIT 1"))


def _is_the_items(engine: Engine, value: str) -> bool:
    """A duration that changes from one row of an item to the next is that of something else."""
    agree = f"max({value}) - min({value}) <= greatest({SAME_DURATION} * max({value}), 1)"
    query = query_sql("reading/steady_items", value=value, agree=agree, condition=f"{value} > 0")
    return bool(engine.rows(query)[0][0] >= rules.MOSTLY)


def _play_id(log: Log, config: Config) -> str | None:
    if "play_id" not in config.columns:
        name = rules.play_id_column(log.extras)
    elif name := next(map(plain_name, names(config.columns["play_id"])), None):
        check_keys("columns.play_id", [name], log.extras)
    return f"CAST({extra_column(name)} AS VARCHAR)" if name else None


def _reporting(engine: Engine, log: Log, playback: Playback, column: str, config: Config) -> rules.Reporting:
    """An impression that holds its own watch holds all of it."""
    if "watch" in log.carried or not (playback.seconds or playback.has_shares):
        return rules.Reporting()
    query = query_sql(
        "reading/play_steps",
        amount=playback.seconds or "watch_pct",
        play_id=f"coalesce({playback.play_id}, impression_id)" if playback.play_id else "impression_id",
        stride=_stride(log),
        silence=SILENCE,
    )
    rows = engine.rows(query)
    counts = 2 + len(rules.Beat._fields)
    steps = {(row[0], row[1]): rules.Steps(*row[counts:]) for row in rows}
    beats = [*{row[0]: rules.Beat(*row[2:counts]) for row in rows}.values()]
    if playback.seconds:
        return rules.of_times(column, steps, beats, config.input.watch_time)
    return replace(rules.of_shares(steps, beats), keeps_time=False, resumes=False)


def _stride(log: Log) -> int:
    return log.filled["watch"]["rows"] // SAMPLED_ROWS + 1


def _about_units(engine: Engine, log: Log, config: Config, durations: list[str]) -> list[Question]:
    playback = log.playback
    columns = {"watch_time": playback.seconds and _column(log, "watch_time"), "duration": next(iter(durations), "")}
    given = {role: config.input.unit_of(role) for role in columns}
    unitless = {role: name for role, name in columns.items() if name and not given[role] and not rules.has_unit(name)}
    if not unitless:
        return []
    query = query_sql(
        "reading/play_lengths",
        seconds=playback.seconds or "CAST(NULL AS DOUBLE)",
        duration=playback.duration or "CAST(NULL AS DOUBLE)",
        reads_items=playback.reads_items,
        stride=_stride(log),
        is_watch=log.carried.get("watch", "event = 'watch'"),
    )
    [(*quantiles, loops, furthest, compared)] = engine.rows(query)
    watched, length = (rules.Lengths(*(value or 0 for value in pair)) for pair in (quantiles[:2], quantiles[2:]))
    can_reach_end = compared >= MANY_PLAYS and playback.reporting.form != "increment"
    lengths = {"watch_time": watched, "duration": length}
    return rules.doubted_units(unitless, lengths, loops or 0, furthest if can_reach_end else None)
