"""The names by which a metric of your own reads a viewing."""

from abkit.config.settings import Config
from abkit.events.prepare import Log
from abkit.names import plain_name
from abkit.schema.quantities import seconds_in

SECONDS = "viewing_seconds"
# The columns that `described_viewings` has, whatever the metrics read.
OWN_COLUMNS = {
    *("participant", "arm", "since_entry", "event", "user_id", "item_id", "watch_pct", "position", "impression_id"),
    *(SECONDS, "viewing_duration", "viewing_clicked"),
}


def logged_lengths(log: Log, config: Config, role: str) -> dict[str, float]:
    """The names that the files give the `watch_time` or the `duration`, each with the seconds in its unit."""
    given = config.input.unit_of(role)
    columns = [name for source in log.loaded.sources for name in source.roles.get(role, ())]
    return {plain_name(name.rpartition(".")[2]): seconds_in(name, given) for name in columns}


def viewing_names(log: Log, config: Config) -> dict[str, str]:
    """A file's own name for the time watched means that of the whole play, in the file's unit."""
    names = {"seconds": SECONDS, "watch_time": SECONDS, "duration": "viewing_duration", "clicked": "viewing_clicked"}
    for name, unit in logged_lengths(log, config, "watch_time").items():
        names[name] = SECONDS if unit == 1 else f"{SECONDS} * {1 / unit:.12g}"
    return names


def has_own_seconds(log: Log, config: Config) -> bool:
    """Whether `seconds` is a column of the log or its items, and so means that wherever a metric is not per viewing."""
    lengths = [*logged_lengths(log, config, "watch_time"), *logged_lengths(log, config, "duration")]
    return "seconds" in (*log.extras, *log.items.columns, *lengths)


def only_of_viewings(log: Log, config: Config) -> set[str]:
    """The names that mean nothing on a row of this log, and something for a viewing."""
    names = set() if has_own_seconds(log, config) else {"seconds"}
    playback = log.playback
    rows_have_shares = playback.has_shares or ("duration" in log.stored and playback.reporting.form != "increment")
    if playback.gives_shares and not rows_have_shares:
        names.add("watch_pct")
    if playback.duration and "duration" not in (
        *log.extras,
        *log.items.columns,
        *logged_lengths(log, config, "duration"),
    ):
        names.add("duration")
    return names
