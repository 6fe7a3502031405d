"""The parts of `settings`, `entries` and `user_events` that follow from the experiments' windows."""

from collections.abc import Mapping

from abkit.model.design import Window
from abkit.quoting import case, literal, within

Windows = Mapping[str, Window]


def settings_span(windows: Windows, log_span: tuple[int, int], per_user: bool) -> dict[str, str]:
    rows = []
    for name, window in windows.items():
        starts = [window.start_us, *(phase.start_us for phase in window.phases[1:] if window.reentry)]
        for period, (start, end) in enumerate(zip(starts, [*starts[1:], window.end_us], strict=True)):
            times = {"start_us": start, "end_us": end, "entry_start_us": window.entry[0]}
            times |= {"entry_end_us": window.entry[1], "log_start_us": log_span[0], "log_end_us": log_span[1]}
            columns = ", ".join(f"CAST({value} AS BIGINT) AS {column}" for column, value in times.items())
            keep_early = not per_user and not window.restarted and not (period and window.reentry == "exposed")
            needs_trigger = window.triggered or bool(period and window.reentry == "active")
            rows.append(
                f"SELECT {literal(name)} AS experiment, {period} AS entry_period, {columns},"
                f" {keep_early} AS keep_early_assignments, {needs_trigger} AS needs_trigger"
            )
    return {"settings": "\nUNION ALL\n".join(rows)}


def labels_span(windows: Windows) -> dict[str, str]:
    pairs = [(name, variant) for name, window in windows.items() for variant in window.set_aside]
    rows = [f"SELECT {literal(name)} AS experiment, {literal(variant)} AS variant" for name, variant in pairs]
    return {"labels": "\nUNION ALL\n".join(rows)} if rows else {}


def entries_spans(windows: Windows, triggers: Mapping[str, str]) -> dict[str, str]:
    """`triggers` has the SQL of each experiment's trigger."""
    uneven = {name: within("time_us", window.uneven_gaps) for name, window in windows.items() if window.uneven_gaps}
    phases = {
        name: " + ".join(f"CASE WHEN randomised_us >= {phase.start_us} THEN 1 ELSE 0 END" for phase in own.phases[1:])
        for name, own in windows.items()
        if own.phases[1:] and not own.reentry
    }
    spans = {
        "uneven_gaps": case("events.experiment", uneven, "false"),
        "phase": case("experiment", phases, "entry_period"),
    }
    if any(window.reentry in ("active", "at once") for window in windows.values()):
        latest = "max(ever_seen_us) OVER (PARTITION BY exposures.experiment, entry_period, user_id)"
        spans["moved_on"] = f"coalesce(entry_period > 0 AND seen_us IS NULL AND ever_seen_us < {latest}, false)"
    conditions = {name: "true" for name, window in windows.items() if window.reentry == "active"} | dict(triggers)
    rows = [
        f"SELECT {literal(name)} AS experiment, user_id, time_us FROM events WHERE {condition}"
        f" AND coalesce(events.experiment = {literal(name)}, true) AND NOT {within('time_us', windows[name].gaps)}"
        for name, condition in conditions.items()
    ]
    return spans | ({"triggers": "\n    UNION ALL\n    ".join(rows)} if rows else {})


def gaps_span(windows: Windows) -> dict[str, str]:
    tests = [
        f"participant IN (SELECT participant FROM participants WHERE experiment = {literal(name)})"
        f" AND {within('at_us', window.gaps)}"
        for name, window in windows.items()
        if window.gaps
    ]
    if len({window.gaps for window in windows.values()}) == 1:
        return {"gaps": within("at_us", next(iter(windows.values())).gaps)}
    return {"gaps": f"({' OR '.join(tests)})"}
