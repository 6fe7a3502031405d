"""The exports of analytics vendors: which one a table is, and how its rows are read."""

from collections.abc import Collection
from dataclasses import replace

from abkit.config.settings import Config
from abkit.read.table import Table
from abkit.schema.matching import find
from abkit.schema.vendors import amplitude, ga4, mixpanel, posthog, segment, snowplow
from abkit.schema.vendors.export import Export, Preset
from abkit.schema.vendors.fields import Fields

PRESETS: dict[str, Preset] = {
    "ga4": ga4.PRESET,
    "segment": segment.PRESET,
    "snowplow": snowplow.PRESET,
    "amplitude": amplitude.PRESET,
    "posthog": posthog.PRESET,
    "mixpanel": mixpanel.PRESET,
}


def detect(table: Table) -> str | None:
    for name, preset in PRESETS.items():
        if any(all(find(table, column) for column in mark.split()) for mark in preset.marks):
            return name
    return None


def apply(name: str, table: Table, config: Config) -> tuple[Export, dict[str, list[str]], list[str]]:
    """The table as the vendor means it, the columns of every role (none for some), and what the user should know."""
    preset = PRESETS[name]
    fields = Fields(table, config, preset)
    preset.read(fields)
    export, roles = fields.finish()
    return replace(export, preset=name), roles, [f"Columns follow the {name} preset.", *fields.notes]


def event_names(presets: Collection[str]) -> dict[str, str]:
    """The vendors' own names for events."""
    return {name: event for vendor in PRESETS if vendor in presets for name, event in PRESETS[vendor].events.items()}
