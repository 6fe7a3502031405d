"""The faults that a row can have, and the SQL that names each row's first one."""

from collections.abc import Sequence
from dataclasses import dataclass

from abkit.events.labels import Labels
from abkit.events.quantities import Quantities
from abkit.events.sources import Source
from abkit.quoting import identifier, literal, literals

# A vendor logs such a row by design, so it is counted but is no fault of the file.
NO_CONSENT = "no id without consent"


@dataclass(frozen=True)
class Fault:
    """`condition` and `example` are SQL over the stored columns, and the typed ones with the prefix `typed_`."""

    reason: str
    condition: str
    example: str = "NULL"


def possible_faults(sources: Sequence[Source], labels: Labels, quantities: Quantities, row_units: bool) -> list[Fault]:
    """Those that the counts so far do not rule out, in the order in which they are looked for."""
    faults = []
    if not row_units:
        headers = {name for source in sources for name in source.roles.get("user_id", [])}
        if headers and (labels.total("time_text") or not labels.timed):
            faults.append(Fault("repeated header", f"typed_user_id IN ({literals(sorted(headers))})"))
        if labels.total("user_id") < labels.total("rows"):
            if any("no_consent" in source.stored for source in sources):
                faults.append(Fault(NO_CONSENT, "typed_user_id IS NULL AND no_consent"))
            faults.append(Fault("no user id", "typed_user_id IS NULL"))
    if "" in labels.filled:
        faults.append(Fault("no event name", "typed_event IS NULL"))
    if labels.total("time_text"):
        faults.append(Fault("unreadable timestamp", "typed_time_us IS NULL AND time_text IS NOT NULL", "time_text"))
    if labels.timed and labels.total("time_us") < labels.total("rows"):
        faults.append(Fault("no timestamp", "typed_time_us IS NULL AND typed_event NOT IN ('assignment', 'profile')"))
    for name, condition in quantities.unreadable.items():
        faults.append(Fault(f"{name.removeprefix('x_')} is not a number", condition, identifier(name)))
    if "watch_pct" in quantities.sql:
        example = "CAST(typed_watch_pct AS VARCHAR)"
        faults.append(Fault("watch_pct out of range", "typed_watch_pct NOT BETWEEN 0 AND 100", example))
    if "revenue" in quantities.sql:
        faults.append(Fault("negative revenue", "typed_revenue < 0 AND typed_event <> 'refund'", "revenue"))
        faults.append(Fault("revenue out of range", "abs(typed_revenue) >= 1e15 OR isnan(typed_revenue)", "revenue"))
    return faults


def parsed_rows(relation: str, typed: dict[str, str], faults: Sequence[Fault]) -> str:
    """A query for the typed columns, with each row's first fault as `problem` and its value as `example`."""

    def first(results: list[str]) -> str:
        whens = " ".join(f"WHEN {fault.condition} THEN {sql}" for fault, sql in zip(faults, results, strict=True))
        return f"CAST(CASE {whens} END AS VARCHAR)" if faults else "CAST(NULL AS VARCHAR)"

    problem, example = first([literal(fault.reason) for fault in faults]), first([fault.example for fault in faults])
    inner = ", ".join(f"{sql} AS {identifier('typed_' + name)}" for name, sql in typed.items())
    outer = ", ".join(f"{identifier('typed_' + name)} AS {identifier(name)}" for name in typed)
    return f"""SELECT source, {problem} AS problem, {example} AS example, {outer}
        FROM (SELECT *, {inner} FROM {relation}) AS typed"""
