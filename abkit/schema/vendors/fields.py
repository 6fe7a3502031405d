"""Look up a vendor's fields in a table, and collect how each role is read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from abkit.config.settings import Config, names
from abkit.names import key
from abkit.quoting import literal, literals
from abkit.read import values
from abkit.read.table import Column, Table
from abkit.schema import vocabulary
from abkit.schema.matching import find, match_roles
from abkit.schema.vendors.export import Assignments, Export, Preset

NOTHING = "CAST(NULL AS VARCHAR)"
# Names that play a role in a plain log, but in a vendor's export describe a device, an account or a product.
MISLEADING = {"version", "cohort", "model", "policy", "group_id", "cell", "condition", "value", "price"}
# The lists of objects that describe what is sold.
MERCHANDISE = r"(^|\.)(products|items)\.|snowplow_ecommerce_"
_LABELS = ("variant", "experiment")


def first(options: Iterable[str]) -> str:
    """SQL for the first of some values that is not null."""
    given = [option for option in options if option != NOTHING] or [NOTHING]
    return given[0] if len(given) == 1 else f"coalesce({', '.join(given)})"


class Fields:
    """A role for which abkit.toml names other columns than the preset does is read from those as they are."""

    def __init__(self, table: Table, config: Config, preset: Preset) -> None:
        self.table, self.config, self.preset = table, config, preset
        self.roles: dict[str, list[str]] = {}
        self.readings: dict[str, str] = {}
        self.slate: str | None = None
        self.assignments: Assignments | None = None
        self.notes: list[str] = []
        self._hidden: set[str] = set()
        self._configured = {
            role: columns
            for role, named in config.columns.items()
            if (columns := [column for name in names(named) if name for column in find(table, name)[:1]]) or not named
        }
        if config.input.variant_from_file_name:
            self._configured["variant"] = []
        if config.input.each_row_is_a_user:
            self._configured["user_id"] = []

    def named(self, *wanted: str) -> list[str]:
        """The columns of single values with these names, among the event's properties or at the top of the row."""
        paths = [prefix + name for name in wanted for prefix in (*self.preset.properties, "")]
        plain = [name for name, column in self.table.columns.items() if column.kind != "list"]
        alike = ([path] if path in plain else [name for name in plain if key(name) == key(path)][:1] for path in paths)
        return list(dict.fromkeys(name for matches in alike for name in matches))

    def at_top(self, *wanted: str) -> list[str]:
        """As `named`, for the fields that the vendor writes, which a property of the same name must not replace."""
        return [name for name in self.named(*wanted) if not name.startswith(self.preset.properties)]

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.table.columns if re.search(pattern, name, re.I)]

    def is_list(self, name: str) -> bool:
        return self.table.columns[name].kind == "list"

    def usual(self, role: str) -> list[str]:
        """The column that has one of the role's usual names, and no other role."""
        if role in self._configured:
            return self._configured[role]
        taken = {name for held in (*self.roles.values(), *self._configured.values()) for name in held} | self._hidden
        columns = {name: cell for name, cell in self.table.columns.items() if name not in taken}
        eligible = replace(self.table, columns={name: cell for name, cell in columns.items() if self._fits(name, role)})
        tiers = [" ".join(name for name in tier.split() if name not in MISLEADING) for tier in vocabulary.COLUMNS[role]]
        return match_roles(eligible, {role: tiers}, {}, "Set columns.{role} in abkit.toml.").get(role, [])

    def _fits(self, name: str, role: str) -> bool:
        if role in _LABELS:
            return not re.search(MERCHANDISE, name, re.I)
        prefix = next(prefix for prefix in (*self.preset.properties, "") if name.startswith(prefix))
        inner = name.removeprefix(prefix)
        return "." not in inner or bool(prefix and inner[0] != "$" and self.table.columns[name].kind != "list")

    def _cells(self, columns: Sequence[str]) -> list[Column]:
        cells = [self.table.columns[name] for name in columns]
        return [Column(f"{cell.sql}[1]") if cell.kind == "list" else cell for cell in cells]

    def text(self, columns: Sequence[str]) -> str:
        """SQL for the first of these columns that holds an id."""
        return first(values.label(cell) for cell in self._cells(columns))

    def label(self, columns: Sequence[str]) -> str:
        """As `text`, for names, among which `None` and `undefined` are values."""
        return first(values.label(cell, values.MISSING) for cell in self._cells(columns))

    def number(self, columns: Sequence[str]) -> str:
        """SQL for the first number, as text."""
        return first(values.number_text(cell) for cell in self._cells(columns))

    def use(self, role: str, columns: Sequence[str], reading: str | None = None) -> bool:
        """Give a role its columns, and SQL if it is more than the first with a value. False if the settings differ."""
        if role in self._configured and (not columns or {*self._configured[role]} != {*columns}):
            self.roles[role] = self._configured[role]
            return False
        self.roles[role] = list(columns) or (self.usual(role) if role in ("timestamp", "event") else [])
        if reading and reading != NOTHING:
            self.readings[role] = reading
        return True

    def hide(self, columns: Iterable[str]) -> None:
        """Keep columns from becoming segments: one that repeats the variant would fail the check of the split."""
        self._hidden.update(columns)

    @property
    def event(self) -> str:
        return self.readings.get("event") or self.label(self.roles.get("event", ()))

    def is_named(self, *events: str) -> str:
        """SQL for whether a row's event has one of these names, in any case and spacing."""
        spelled = rf"regexp_replace(lower({self.event}), '[^\p{{L}}\p{{N}}]', '', 'g')"
        return f"coalesce({spelled} IN ({literals(sorted({key(name) for name in events}))}), false)"

    def is_kind(self, *kinds: str) -> str:
        """SQL for whether a row may be one of these kinds of event. A table that names no event may hold any."""
        if self.event == NOTHING:
            return "true"
        words = " ".join(vocabulary.EVENTS[kind] for kind in kinds).split()
        words += vocabulary.VIEWS.split() if "impression" in kinds else []
        of_vendor = [name for name, kind in self.preset.events.items() if kind in kinds]
        configured = [name for kind in kinds for name in names(self.config.events.get(kind, ()))]
        return self.is_named(*words, *(f"{word}s" for word in words), *of_vendor, *configured)

    def is_mapped(self, event: str) -> bool:
        """Whether abkit.toml says what this event is."""
        return any(key(name) == key(event) for spelled in self.config.events.values() for name in names(spelled))

    def rename(self, condition: str, event: str) -> None:
        """Read some rows as another event. `event_name` keeps what was logged."""
        if self.event != NOTHING:
            self.readings.setdefault("logged_event", self.event)
            self.readings["event"] = f"CASE WHEN {condition} THEN {literal(event)} ELSE {self.event} END"

    def link(self, *, known: str, anonymous: str, device: str, alias: str = NOTHING, person: str = NOTHING) -> None:
        """Say what ties a row's user id to others, for `identities`. The first two are conditions."""
        self.readings["id_rank"] = f"CASE WHEN {known} THEN 2 WHEN {anonymous} THEN 0 ELSE 1 END"
        self.readings |= {"id_device": device, "id_alias": alias, "id_person": person}

    def finish(self) -> tuple[Export, dict[str, list[str]]]:
        for role in vocabulary.COLUMNS:
            if role not in self.roles:
                self.roles[role] = self.usual(role) if vocabulary.COLUMNS[role] else []
        hidden = self._hidden - {name for held in (*self.roles.values(), *self._configured.values()) for name in held}
        columns = {name: column for name, column in self.table.columns.items() if name not in hidden}
        table = vars(replace(self.table, columns=columns))
        export = Export(**table, readings=self.readings, slate=self.slate, assignments=self.assignments)
        return export, self.roles
