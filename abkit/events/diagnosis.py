"""For input that was refused: what is understood, all that is missing, and the likeliest settings to mend it."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.errors import NeedsSetting, listing
from abkit.events.load import open_groups, profiles_of
from abkit.events.prepare import MAX_REPEATED_USERS
from abkit.read.find import Found
from abkit.read.formats import reading
from abkit.read.nested import flatten
from abkit.schema import candidates, vocabulary
from abkit.schema.controls import usual_control
from abkit.schema.mapping import TOTALS_ADVICE, USER_ROLES, Roles, may_be_totals, named_event, read_roles, stem
from abkit.schema.profile import Profile
from abkit.schema.totals import base_of_totals


@dataclass
class Diagnosis:
    """`settings` has the values to give each key. With `hopeless`, no setting would do."""

    understood: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    settings: dict[str, list[str]] = field(default_factory=dict)
    hopeless: bool = False

    def propose(self, problem: str, **settings: str) -> None:
        """`columns__variant` stands for columns.variant."""
        self.problems.append(problem)
        for name, value in settings.items():
            values = self.settings.setdefault(name.replace("__", "."), [])
            values += [] if value in values else [value]

    def give_up(self, problem: str) -> None:
        self.problems.append(problem)
        self.hopeless = True


@dataclass(frozen=True)
class _Seen:
    """`event` is the one that the table's name gives, and `totals` the column that shows it to hold totals."""

    label: str
    part: str
    files: list[Found]
    roles: Roles
    profiles: dict[str, Profile]
    event: str | None
    totals: str | None
    optional: bool

    def free(self, *chosen: str) -> dict[str, Profile]:
        """The columns that no essential role has taken."""
        essential = ("user_id", "timestamp", "event", "variant", "item_id", "click", "revenue", "position", "order_id")
        taken = {*chosen, *(name for role in essential for name in self.roles.get(role, ()))}
        return {name: found for name, found in self.profiles.items() if name not in taken}

    @property
    def has_events(self) -> bool:
        return "event" in self.roles or bool(self.event) or {"click", "item_id"} <= self.roles.keys()


def diagnose(engine: Engine, files: Sequence[Found], config: Config) -> Diagnosis:
    found, tables = Diagnosis(), []
    for group in open_groups(engine, files, config)[0]:
        label = listing([table.label for table, _ in group], 2)
        with reading([label]):
            flat, _ = flatten([table for table, _ in group], engine.connection)
            own, profiles = [file for _, file in group], profiles_of(engine, flat)
            columns = profiles(list(flat.columns))
            try:
                _, roles, _ = read_roles(flat, own, config, profiles)
            except NeedsSetting as tie:
                judge = {"columns.variant": candidates.variants, "columns.user_id": candidates.ids}.get(tie.key, list)
                best = [*judge({name: columns[name] for name in tie.choices if name in columns}), *tie.choices][0]
                found.propose(str(tie), **{tie.key.replace(".", "__"): best})
                continue
            totals = base_of_totals(flat, profiles) if may_be_totals(roles, config) else None
        event = named_event(own[0], config, flat.part)
        event = None if event and vocabulary.usual_event(event) == "assignment" else event
        tables.append(_Seen(label, flat.part, own, roles, columns, event, totals, flat.optional))
    tables = [table for table in tables if any(profile.filled for profile in table.profiles.values())]
    found.understood = [_understood(table) for table in tables[:8]]
    if not found.problems and tables:
        logs = _without_totals(found, tables)
        variant = _find_variant(found, logs, config) if logs else ""
        for table in logs:
            _find_rest(found, table, variant, logs, config)
    return found


def _understood(table: _Seen) -> str:
    shown = table.roles if table.has_events else {role: table.roles[role] for role in USER_ROLES if role in table.roles}
    roles = [f"{role} from {' or '.join(columns)}" for role, columns in shown.items()]
    return f"{table.label}: {'totals' if table.totals else listing(roles) or 'no role has a usual name'}."


def _could_be(table: _Seen, names: Sequence[str]) -> str:
    def holds(found: Profile) -> str:
        many = "unique" if found.is_unique else f"{found.distinct:,} values"
        return listing(found.labels, 4) if found.distinct <= 12 else many

    return f"It could be: {'; '.join(f'{name} ({holds(table.profiles[name])})' for name in names[:4])}."


def _without_totals(found: Diagnosis, tables: list[_Seen]) -> list[_Seen]:
    logs = [table for table in tables if not table.totals]
    # Orders alone say nothing of the users who did not buy.
    whole = any(vocabulary.usual_event(table.event or "") not in ("purchase", "refund") for table in logs)
    for table in (table for table in tables if table.totals):
        problem = f"{table.label} holds totals (each row counts {table.totals}), not users or events."
        if whole and not table.part:
            for file in table.files:
                found.propose(f"{problem} It is left out below.", input__ignore=f"*{glob.escape(file.names[0])}")
        elif not whole:
            found.give_up(f"{problem} {TOTALS_ADVICE}")
    return logs if whole else []


def _find_variant(found: Diagnosis, tables: list[_Seen], config: Config) -> str:
    """The column proposed, if one is."""
    if any(name not in t.profiles or t.profiles[name].filled for t in tables for name in t.roles.get("variant", ())):
        return ""
    files = [file for table in tables for file in table.files]
    alike = len({frozenset(table.profiles) for table in tables}) == 1 and len({t.event for t in tables}) == 1
    places = {
        "sheet": sorted({table.part for table in tables}) if alike else [],
        "folder": sorted({file.branch for file in files}),
        "file": sorted({stem(file) for file in files}) if alike else [],
    }
    places = {kind: names for kind, names in places.items() if 2 <= len(names) <= candidates.MAX_LABELS and all(names)}
    columns = [(table, names) for table in tables if (names := candidates.variants(table.free()))]
    named = [kind for kind, names in places.items() if usual_control(names)]
    telling = [(t, names) for t, names in columns if candidates.is_telling(names[0], t.profiles[names[0]])]
    if kind := next(iter(named or ([] if telling else places)), None):
        settings = {"input__variant_from_file_name": "true"} if kind == "file" else {"input__variant_from": kind}
        found.propose(f"No variant column. It could be each {kind}'s name ({listing(places[kind])}).", **settings)
    elif columns:
        table, names = (telling or columns)[0]
        found.propose(f"{table.label}: no variant column. {_could_be(table, names)}", columns__variant=names[0])
        return names[0]
    else:
        found.give_up(
            "No variant column, and none has two to five labels in like shares. Name it in columns.variant, or add an"
            " assignments file."
        )
    return ""


def _find_rest(found: Diagnosis, table: _Seen, variant: str, tables: list[_Seen], config: Config) -> None:
    free, user = table.free(variant), next(iter(table.roles.get("user_id", table.roles.get("device_id", []))), None)
    has_events, alone = table.has_events, config.input.each_row_is_a_user
    if not user and not alone:
        ids = candidates.ids(free)
        others = [other for other in tables if frozenset(other.profiles) != frozenset(table.profiles)]
        known = any("user_id" in other.roles for other in others)
        if ids:
            user = ids[0]
            if has_events or others or not _repeats(table.profiles[user]) or candidates.events(free):
                found.propose(f"{table.label}: no user column. {_could_be(table, ids)}", columns__user_id=user)
        elif others and variant not in table.profiles and "variant" not in table.roles and (not has_events or known):
            for file in table.files if not table.optional else ():
                found.propose(
                    f"{table.label}: no user column, so it is left out below.",
                    input__ignore=f"*{glob.escape(file.names[0])}",
                )
            return
        else:
            problem = (
                f"{table.label}: no user column, and none holds ids. If a person has several rows, add their id"
                " or set columns.user_id."
            )
            found.propose(f"{problem} Below, each row is a user.", input__each_row_is_a_user="true")
    times = candidates.timestamps(table.free(variant, user or ""))
    if user and not has_events and user in table.profiles and _repeats(table.profiles[user]):
        has_events = _find_events_or_unit(
            found, table, variant, user, bool(times) or "timestamp" in table.roles, len(tables)
        )
    if has_events and "timestamp" not in table.roles and "click" not in table.roles:
        if times:
            found.propose(f"{table.label}: no timestamp column. {_could_be(table, times)}", columns__timestamp=times[0])
        else:
            weekday = [
                name for name in free if vocabulary.knows_column(name) and name.lower() in ("day", "date", "time", "dt")
            ]
            why = f" ({weekday[0]} holds values such as {listing(free[weekday[0]].labels, 2)})" if weekday else ""
            found.give_up(
                f"{table.label}: no timestamp column, and none holds dates{why}. Export the time of each event."
            )


def _repeats(profile: Profile) -> bool:
    return profile.distinct < (1 - MAX_REPEATED_USERS) * profile.filled


def _find_events_or_unit(found: Diagnosis, table: _Seen, variant: str, user: str, timed: bool, tables: int) -> bool:
    """For a table with several rows a user and no event column. Return whether its rows are events."""
    events = candidates.events(table.free(variant, user)) if timed else []
    has_variant = "variant" in table.roles or variant in table.profiles or tables == 1
    if events and (not has_variant or candidates.names_events(table.profiles[events[0]])):
        found.propose(f"{table.label}: no event column. {_could_be(table, events)}", columns__event=events[0])
        return True
    if timed and "item_id" in table.roles:
        found.give_up(
            f"{table.label}: no event column, and none names events. Add one, or export a file for each event."
        )
    elif has_variant or any(key.startswith("input.variant_from") for key in found.settings):
        found.settings.pop("columns.user_id", None)
        found.propose(
            f"{table.label}: {user} has several rows for each of its {table.profiles[user].distinct:,} values, and no"
            " column names an event. Below, metrics are means over rows, and each value is one independent unit.",
            input__each_row_is_a_user="true",
            columns__unit=user,
        )
    return False
