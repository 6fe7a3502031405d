"""PostHog's event exports."""

import re

from abkit.schema.vendors.commerce import read_usual_commerce
from abkit.schema.vendors.experiments import read_variants
from abkit.schema.vendors.export import Preset
from abkit.schema.vendors.fields import Fields, first

FLAG_CALL = "$feature_flag_called"
HOLDOUT = "holdout-[0-9]+"


def read(fields: Fields) -> None:
    fields.use("timestamp", fields.at_top("timestamp"))
    fields.use("event", fields.at_top("event"))
    fields.use("event_id", fields.at_top("uuid"))
    if fields.use("user_id", fields.at_top("distinct_id")):
        _read_identity(fields)
    _read_flags(fields)
    read_usual_commerce(fields)


def _read_identity(fields: Fields) -> None:
    user = fields.text(fields.roles["user_id"])
    device = fields.text(fields.named("$device_id"))
    identified = f"lower({fields.text(fields.named('$is_identified'))})"
    merges = fields.is_named("$create_alias", "$merge_dangerously")
    alias = f"CASE WHEN {merges} THEN {fields.text(fields.named('alias'))} END"
    fields.link(
        known=f"{identified} = 'true' OR {fields.text(fields.named('$user_id'))} = {user}",
        anonymous=f"{identified} = 'false' OR {user} = {device}",
        device=device,
        alias=first([fields.text(fields.named("$anon_distinct_id")), alias]),
        person=fields.text(fields.at_top("person_id")),
    )
    fields.hide(fields.at_top("person_id"))


def _read_flags(fields: Fields) -> None:
    """An experiment's flag answers with a variant's name, or with false or a holdout for a user who is not in it."""
    fields.hide(fields.matching(r"\$feature/|\$feature_flag_(payload|bootstrapped|reason|original)"))
    responses = fields.named("$feature_flag_response")
    flags = fields.named("$feature_flag")
    if not responses:
        return read_variants(fields, flags, ())
    response = fields.label(responses)
    variant = f"CASE WHEN lower({response}) NOT IN ('false', 'true') THEN {_unless_held_out(fields, response)} END"
    if fields.use("variant", responses, variant):
        fields.use("experiment", flags, f"CASE WHEN {variant} IS NOT NULL THEN {fields.label(flags)} END")
        fields.notes.append("A feature flag that answers true, false or holdout-N enrols nobody.")
        unenrolled = f"{variant} IS NULL"
    else:
        # The variant is a property of every event, and calls of other flags say nothing about it.
        fields.use("experiment", ())
        fields.hide([*responses, *flags])
        unenrolled = "true"
        if chosen := fields.roles["variant"]:
            fields.use("variant", chosen, _unless_held_out(fields, fields.label(chosen)))
    fields.rename(f"{fields.is_named(FLAG_CALL)} AND {unenrolled}", f"{FLAG_CALL} outside an experiment")


def _unless_held_out(fields: Fields, variant: str) -> str:
    """A holdout is kept from every experiment, so it is a variant only for those who name it as the control."""
    if any(re.fullmatch(HOLDOUT, plan.control or "") for plan in fields.config.plans):
        return variant
    return f"CASE WHEN NOT regexp_matches({variant}, '^{HOLDOUT}$') THEN {variant} END"


PRESET = Preset(("distinct_id uuid event timestamp",), ("properties.",), read)
