"""The columns by which impressions are broken down, and their levels."""

from dataclasses import dataclass, replace

from abkit.clock import DAY, day_name, day_of, day_start
from abkit.config.settings import Config, check_keys
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.measure.bands import Bands, banded, quartiles
from abkit.metrics.builtin import linked_events
from abkit.metrics.segment_columns import MAX_VARYING, usual_segments, varies_column
from abkit.model.summary import NO_VALUE, Cut
from abkit.names import natural_order, plain_name
from abkit.quoting import case, identifier
from abkit.schema import traits

MAX_LEVELS = 20
OTHER = "(other)"
# With no setting: so many columns of impressions and of items, beside the position.
MAX_UNASKED, MAX_OF_ITEMS = 2, 3
NEW_DAYS = 30
POPULARITY, DURATION = "popularity", "duration"
POSITIONS: Bands = ([*range(1, 12), 21], [*map(str, range(11)), "11 to 20", "21 and over"])


@dataclass(frozen=True)
class Levels:
    """`code` is SQL for a level's place among the `labels`, of which the last is for no value.

    A column of the log has its code `stored` in `shown`. For one of items, `items` is a query for each `item_level`.
    """

    name: str
    labels: tuple[str, ...]
    code: str
    stored: str | None = None
    items: str | None = None
    unasked: bool = False
    # Whether its rarer values share the level `OTHER`.
    grouped: bool = False
    # As in `ImpressionColumn`. Such a column is kept beside named ones, and splits `only` some metrics.
    flatters: bool = False
    of_plays: bool = False
    only: tuple[str, ...] = ()


def choose_levels(engine: Engine, log: Log, config: Config, first_us: int) -> tuple[list[Levels], list[Cut]]:
    """Those that any experiment names, and those that suit if one names none; and what the latter leave out."""
    plans = [config.plan(name).breakdowns for name in log.experiments]
    named = [*dict.fromkeys(plain_name(name) for plan in plans for name in plan or ())]
    if log.playback.duration and DURATION not in (*log.extras, *log.items.columns):
        named = [name for name in named if name != DURATION]
    if log.per_user or not linked_events(log.filled):
        if named:
            raise InputError(
                f"{log.where}: breakdowns need impressions, and an id that links clicks to them. Name that id in"
                " columns.item_id or columns.impression_id, or remove experiment.breakdowns."
            )
        return [], []
    of_items = [*log.items.columns, *(f"item_{name}" for name in log.items.columns)]
    check_keys("breakdowns", named, [*log.extras, "position", *of_items, POPULARITY])
    usual, cuts = _suitable(engine, log) if None in plans else ([], [])
    candidates = [
        _levels(engine, log, config, name, n, first_us) for n, name in enumerate(dict.fromkeys(named + usual))
    ]
    if empty := [levels.name for levels in candidates if levels.name in named and len(levels.labels) == 1]:
        raise InputError(f"abkit.toml: breakdowns names {empty[0]}, which no impression has. Remove it.")
    kept = [levels for levels in candidates if levels.name in named or len(levels.labels) > 2]
    return [replace(levels, unasked=levels.name in usual) for levels in kept], cuts


def _suitable(engine: Engine, log: Log) -> tuple[list[str], list[Cut]]:
    """The columns to use with no setting, and those that suit but are beyond a limit."""
    places = _places(engine, log)
    of_items = _of_items(log)
    chosen = list[str]()
    wide = []
    beyond = []
    for number, name in enumerate(places):
        # Each count of values scans the log.
        if len(chosen) == MAX_UNASKED or number >= 3 * MAX_UNASKED:
            beyond.append(name)
        elif (values := len(_commonest(engine, identifier(name)))) > MAX_LEVELS:
            wide.append(name)
        elif values > 1:
            chosen.append(name)
    chosen += ["position"] if log.filled["impression"]["position"] else []
    chosen += of_items[:MAX_OF_ITEMS]
    beyond += of_items[MAX_OF_ITEMS:]
    cuts = [Cut("breakdowns", len(chosen), tuple(beyond)), Cut("wide breakdowns", MAX_LEVELS, tuple(wide))]
    return chosen, [cut for cut in cuts if cut.names]


def _places(engine: Engine, log: Log) -> list[str]:
    """A column suits if it is named like a place, or is a word that changes within users."""
    places = [name for name in log.extras if traits.is_place(name) and log.extras[name] in ("text", "integer")]
    words = [name for name in usual_segments(log) if log.extras[name] == "text" and name not in places]
    if words and len(places) < MAX_UNASKED:
        varying = ", ".join(f"count(CASE WHEN {varies_column(name)} THEN 1 END)" for name in words)
        [(users, *changed)] = engine.rows(f"SELECT count(*), {varying} FROM user_segments")
        places += [name for name, count in zip(words, changed, strict=True) if count > MAX_VARYING * users]
    return places


def _of_items(log: Log) -> list[str]:
    names = [
        name
        for name, column in log.items.columns.items()
        if name not in log.extras and name != "position" and column.values > 1
        if column.kind != "text" or column.values <= log.items.count / 3
        if traits.groups_items(name) or (column.kind == "text" and column.values <= MAX_LEVELS)
    ]
    return sorted(names, key=lambda name: not traits.groups_items(name))


def _commonest(engine: Engine, column: str, rows: str = "facts", condition: str = "event = 'impression'") -> list[str]:
    query = query_sql("attribution/level_values", column=column, rows=rows, condition=condition, most=MAX_LEVELS + 1)
    return [value for value, _ in engine.rows(query)]


def _levels(engine: Engine, log: Log, config: Config, name: str, number: int, first_us: int) -> Levels:
    if name == "position":
        has_any = log.filled["impression"]["position"]
        return in_bands(name, "CASE WHEN position >= 0 THEN position END", POSITIONS if has_any else ((), ()))
    if name in log.extras and (_commonest(engine, identifier(name)) or not log.items.named(name)):
        rows = {"rows": "facts", "condition": "event = 'impression'"}
        levels = _of_values(engine, name, identifier(name), log.extras[name] in ("integer", "number"), rows)
        return replace(levels, code=f"CAST({levels.code} AS TINYINT)", stored=f"level_{number}")
    if not (listed := log.items.named(name)):
        return Levels(
            name,
            ("most shown fifth", "long tail", NO_VALUE),
            "coalesce(item_level, 2)",
            items=query_sql("attribution/popular_items"),
        )
    column = log.items.columns[listed]
    if column.kind == "date":
        day = day_of(first_us - NEW_DAYS * DAY, config.time_zone)
        labels = f"before {day_name(day)}", f"new: since {day_name(day)}"
        levels = in_bands(name, column.sql, ([day_start(day, config.time_zone)], labels))
    else:
        rows = {"rows": "item_columns", "condition": "true"}
        levels = _of_values(engine, name, column.sql, column.kind == "number", rows)
    items = f"SELECT item_key, {levels.code} AS item_level FROM item_keys JOIN item_columns ON item_id = listed_item"
    return replace(levels, code=f"coalesce(item_level, {len(levels.labels) - 1})", items=items)


def in_bands(name: str, value: str, bands: Bands) -> Levels:
    edges, labels = bands
    return Levels(name, (*labels, NO_VALUE), banded(value, edges, range(len(edges) + 1), len(labels)))


def _of_values(engine: Engine, name: str, column: str, is_number: bool, rows: dict[str, str]) -> Levels:
    values = _commonest(engine, column, **rows)
    if is_number and len(values) > MAX_LEVELS / 2 and not traits.is_id(name):
        value = f"CASE WHEN {rows['condition']} THEN CAST({column} AS DOUBLE) END"
        return in_bands(name, value, quartiles(engine, value, rows["rows"]))
    kept = sorted(values[: MAX_LEVELS - 1] if len(values) > MAX_LEVELS else values, key=natural_order)
    labels = (
        *(value.removesuffix(".0") if is_number else value for value in kept),
        *[OTHER] * (len(kept) < len(values)),
    )
    code = case(f"CAST({column} AS VARCHAR)", {value: str(n) for n, value in enumerate(kept)}, str(len(labels) - 1))
    code = f"CASE WHEN {column} IS NULL THEN {len(labels)} ELSE {code} END"
    return Levels(name, (*labels, NO_VALUE), code, grouped=len(kept) < len(values))
