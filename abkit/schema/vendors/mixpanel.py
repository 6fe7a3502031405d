"""Mixpanel's raw export, and the events and identity mappings of its JSON Pipelines."""

from abkit.schema.vendors.commerce import read_usual_commerce
from abkit.schema.vendors.experiments import read_variants
from abkit.schema.vendors.export import Assignments, Preset
from abkit.schema.vendors.fields import NOTHING, Fields


def read(fields: Fields) -> None:
    times = fields.at_top("time") or fields.named("time")
    users = fields.named("distinct_id")
    fields.use("timestamp", times)
    fields.use("event", fields.at_top("event", "event_name"))
    if fields.use("user_id", users):
        _read_identity(fields)
    # Mixpanel takes rows for one only if their event, time, user and $insert_id all agree.
    inserts = fields.named("$insert_id")
    key = " || ' ' || ".join(fields.text(columns) for columns in (inserts, users, times))
    fields.use("event_id", inserts, key if inserts else None)
    read_variants(fields, fields.named("Experiment name"), fields.named("Variant name"))
    _read_several_experiments(fields)
    read_usual_commerce(fields)


def _read_several_experiments(fields: Fields) -> None:
    """One exposure may tell of several experiments, as a list of key:variant."""
    lists = [name for name in fields.matching(r"^(properties\.)?experiments$") if fields.is_list(name)]
    if not lists or ("variant" in fields.config.columns and "variant" not in fields.readings):
        return
    is_exposure = fields.is_named("$experiment_started")
    pairs = f"CASE WHEN {is_exposure} THEN {fields.table.columns[lists[0]].sql} END"
    keys, variants = (
        f"list_transform({pairs}, lambda pair: nullif(regexp_extract(pair, '^([^:]+):(.+)$', {part}), ''))"
        for part in (1, 2)
    )
    fields.assignments = Assignments(keys, variants)
    # The row itself names no experiment, so it must not date the user's entry into any.
    fields.rename(f"{is_exposure} AND {fields.readings.get('variant', NOTHING)} IS NULL", "flags evaluated")


def _read_identity(fields: Fields) -> None:
    user = fields.text(fields.roles["user_id"])
    device = fields.text(fields.named("$device_id"))
    known = fields.named("resolved_distinct_id", "$identified_id", "$user_id")
    fields.link(
        known=f"{fields.text(known)} = {user}",
        anonymous=f"{user} LIKE '$device:%' OR {user} = {device}",
        device=f"coalesce({device}, CASE WHEN {user} LIKE '$device:%' THEN substr({user}, 9) END)",
        alias=fields.text(fields.named("$anon_id", "$anon_distinct_id", "$distinct_id_before_identity")),
        person=fields.text(known),
    )
    fields.hide(known)


PRESET = Preset(
    (
        "properties.distinct_id properties.time",
        "distinct_id event_name time insert_id",
        "distinct_id resolved_distinct_id",
    ),
    ("properties.",),
    read,
)
