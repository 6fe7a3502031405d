"""For input that cannot be read as it is: what is understood, and a question for all that is missing."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from abkit.choices import Ask, Question
from abkit.config.settings import Config
from abkit.errors import NeedsSetting, listing
from abkit.names import key
from abkit.schema import candidates, times, vocabulary
from abkit.schema.controls import usual_control
from abkit.schema.mapping import USER_ROLES
from abkit.schema.paths import stem
from abkit.schema.profile import ColumnProfile, Profile
from abkit.schema.resolve import totals_base
from abkit.schema.roles import Roles, cast_roles, table_event

# A table in which more users than this repeat is no table of users.
MAX_REPEATED_USERS = 0.1
ESSENTIAL = ("user_id", "timestamp", "event", "variant", "item_id", "click", "revenue", "position", "order_id")


@dataclass(frozen=True)
class Diagnosis:
    """A question with nothing to ask is one that no setting would answer."""

    understood: list[str]
    questions: list[Question]


@dataclass(frozen=True)
class _Seen:
    """`event` is the one that the table's name gives, and `totals` the column that shows it to hold totals."""

    profile: Profile
    roles: Roles
    event: str | None
    totals: str | None

    @property
    def label(self) -> str:
        table = self.profile.table
        return table.label if table.part else listing([file.label for file in self.profile.files], 2)

    @property
    def has_events(self) -> bool:
        is_wide = "item_id" in self.roles and bool(self.roles.keys() & {"click", "clicked_item"})
        return "event" in self.roles or bool(self.event) or is_wide

    def free(self, *chosen: str | None) -> dict[str, ColumnProfile]:
        """The columns that no essential role has taken."""
        taken = {*chosen, *(name for role in ESSENTIAL for name in self.roles.get(role, ()))}
        return {name: column for name, column in self.profile.columns.items() if name not in taken}


def diagnose(profiles: Sequence[Profile], config: Config) -> Diagnosis:
    tables = []
    ties = []
    for profile in profiles:
        if not any(column.filled for column in profile.columns.values()):
            continue
        base = totals_base(profile, config)
        try:
            roles = {} if base else cast_roles(profile, config).roles
        except NeedsSetting as tie:
            ties.append(_tie(tie, profile))
            continue
        event = table_event(profile, config)
        is_assignment = vocabulary.usual_event(event or "") == "assignment"
        tables.append(_Seen(profile, roles, None if is_assignment else event, base))
    return Diagnosis([*map(_understood, tables)], ties or [*_gaps(tables, config)])


def question_of(refusal: NeedsSetting) -> Question:
    return Question(
        str(refusal), asks=(_ask(refusal.key, refusal.choices, refusal.choices[0] if refusal.sure else None),)
    )


def _ask(setting: str, options: Sequence[str], proposal: str | None) -> Ask:
    return Ask(setting, tuple(options), (proposal,) if proposal else ())


def _switch(setting: str) -> Ask:
    return _ask(setting, ["true"], "true")


def _tie(tie: NeedsSetting, profile: Profile) -> Question:
    """Of columns with equally sure names, the values may single one out."""
    columns = profile.of(tie.choices)
    fit = {"columns.variant": candidates.variants, "columns.user_id": candidates.ids}
    fit |= {"columns.timestamp": candidates.timestamps, "columns.event": candidates.events}
    fitting = fit[tie.key](columns) if tie.key in fit else [name for name in columns if columns[name].filled]
    proposal = fitting[0] if len(fitting) == 1 else None
    if tie.key == "columns.variant" and not proposal:
        proposal = candidates.sure_variant(columns) or _either(fitting, columns)
    return Question(str(tie), asks=(_ask(tie.key, tie.choices, proposal),))


def _either(names: Sequence[str], columns: dict[str, ColumnProfile]) -> str | None:
    """The first of columns that split the rows alike, as a variant's name and its id do."""
    splits = {(columns[name].distinct, columns[name].rarest, columns[name].commonest) for name in names}
    return names[0] if len(splits) == 1 else None


def _understood(table: _Seen) -> str:
    roles = [role for role in table.roles if table.has_events or role in USER_ROLES]
    said = listing(f"{role} from {' or '.join(table.roles[role])}" for role in roles)
    return f"{table.label}: {'totals' if table.totals else said or 'no role has a usual name'}."


def _missing(table: _Seen, role: str, names: Sequence[str], proposal: str | None) -> Question:
    def holds(column: ColumnProfile) -> str:
        many = "unique" if column.is_unique else f"{column.distinct:,} values"
        return listing(column.labels, 4) if column.distinct <= 12 else many

    options = "; ".join(f"{name} ({holds(table.profile.columns[name])})" for name in names[:4])
    text = f"{table.label}: no {role.removesuffix('_id')} column. It could be: {options}."
    return Question(text, asks=(_ask(f"columns.{role}", names, proposal),))


def _left_out(table: _Seen, text: str) -> Question:
    patterns = tuple(f"*{glob.escape(file.names[0])}" for file in table.profile.files)
    return Question(text, asks=(Ask("input.ignore", patterns, patterns, several=True),))


def _gaps(tables: Sequence[_Seen], config: Config) -> Iterator[Question]:
    logs = [table for table in tables if not table.totals]
    # Orders alone say nothing of the users who did not buy.
    only_orders = all(vocabulary.usual_event(table.event or "") in ("purchase", "refund") for table in logs)
    if not logs or (only_orders and len(logs) < len(tables)):
        return
    for table in (table for table in tables if table.totals and not table.profile.table.part):
        text = f"{table.label} holds totals (each row counts {table.totals}), not users or events."
        yield _left_out(table, f"{text} It is left out below.")
    variant = _find_variant(logs)
    yield from [variant] if variant else []
    ask = variant.asks[0] if variant and variant.asks else None
    for table in logs:
        is_here = bool(ask and (ask.setting != "columns.variant" or ask.options[0] in table.profile.columns))
        column = ask.proposal[0] if ask and ask.proposal and ask.setting == "columns.variant" else None
        yield from _find_rest(table, logs, column, is_here or "variant" in table.roles, config)


def _find_variant(tables: Sequence[_Seen]) -> Question | None:
    for table in tables:
        columns = table.profile.columns
        if any(name not in columns or columns[name].filled for name in table.roles.get("variant", ())):
            return None
    files = [file for table in tables for file in table.profile.files]
    alike = len({(frozenset(table.profile.columns), table.event) for table in tables}) == 1
    places = {
        "sheet": sorted({table.profile.table.part for table in tables}) if alike else [],
        "folder": sorted({file.branch for file in files}),
        "file": sorted({stem(file) for file in files}) if alike else [],
    }
    places = {kind: names for kind, names in places.items() if 2 <= len(names) <= candidates.MAX_LABELS and all(names)}
    named = [kind for kind, names in places.items() if usual_control(names)]
    sure = [(table, name) for table in tables if (name := candidates.sure_variant(table.free()))]
    if kind := next(iter(named or ([] if sure else places)), None):
        # Files of days or parts differ by their numbers alone.
        differ = len({"".join(filter(str.isalpha, name)) for name in places[kind]}) == len(places[kind])
        setting, value = ("input.variant_from_file_name", "true") if kind == "file" else ("input.variant_from", kind)
        text = f"No variant column. It could be each {kind}'s name ({listing(places[kind])})."
        return Question(text, asks=(_ask(setting, [value], value if named or differ else None),))
    for table, proposal in sure or [(table, "") for table in tables]:
        if names := candidates.variants(table.free()):
            return _missing(table, "variant", names, proposal)
    return Question(
        "No variant column, and none has two to five labels in like shares. Name it in columns.variant, or add an"
        " assignments file."
    )


def _find_rest(
    table: _Seen, tables: Sequence[_Seen], variant: str | None, has_variant: bool, config: Config
) -> Iterator[Question]:
    """`variant` is the column proposed for that role, if one is."""
    free = table.free(variant)
    columns = table.profile.columns
    others = [other for other in tables if other.profile.columns.keys() != columns.keys()]
    user = next(iter(table.roles.get("user_id", table.roles.get("device_id", []))), None)
    about_user = []
    if not user and not config.input.each_row_is_a_user:
        if ids := candidates.ids(free):
            shared = [name for name in ids if any(name in other.profile.columns for other in others)]
            proposal = candidates.sure_id(table.profile.of(shared)) or candidates.sure_id(free)
            user = proposal or ids[0]
            about_user = [_missing(table, "user_id", ids, proposal)]
        elif others and not has_variant and (not table.has_events or any("user_id" in o.roles for o in others)):
            if not table.profile.table.optional:
                yield _left_out(table, f"{table.label}: no user column, so it is left out below.")
            return
        else:
            yield Question(
                f"{table.label}: no user column, and none holds ids. If a person has several rows, add their id or set"
                " columns.user_id. Below, each row is a user.",
                asks=(_switch("input.each_row_is_a_user"),),
            )
    stamps = candidates.timestamps(table.free(variant, user))
    about_rows = None
    if user and user in columns and not table.has_events and not config.input.sum_rows and _repeats(columns[user]):
        is_timed = bool(stamps) or "timestamp" in table.roles
        about_rows = _repeated_users(table, user, variant, is_timed, has_variant or len(tables) == 1)
    asked = {ask.setting for ask in about_rows.asks} if about_rows else set()
    yield from [] if "columns.unit" in asked else about_user
    yield from [about_rows] if about_rows else []
    is_wide = bool(table.roles.keys() & {"click", "clicked_item"}) and "event" not in table.roles
    if (table.has_events or "columns.event" in asked) and "timestamp" not in table.roles and not is_wide:
        yield _missing_time(table, stamps)


def _repeats(column: ColumnProfile) -> bool:
    return column.distinct < (1 - MAX_REPEATED_USERS) * column.filled


def _repeated_users(table: _Seen, user: str, variant: str | None, is_timed: bool, has_variant: bool) -> Question | None:
    """For a table with several rows a user and no event column."""
    columns = table.profile.columns
    events = candidates.events(table.free(variant, user)) if is_timed else []
    is_sure = bool(events and candidates.count_event_names(columns[events[0]]))
    if events and (is_sure or not has_variant):
        return _missing(table, "event", events, events[0] if is_sure or len(events) == 1 else None)
    if is_timed and "item_id" in table.roles:
        return Question(
            f"{table.label}: no event column, and none names events. Add one, or export a file for each event."
        )
    if not has_variant:
        return None
    start = f"{table.label}: {user} has several rows for each of its {columns[user].distinct:,} values, and no column"
    days = [name for name in columns if times.counts_days(name, table.profile) or key(name) in times.DAY_WORDS]
    if candidates.is_person(user) and days and columns[user].commonest <= columns[days[0]].distinct:
        text = f"{start} names an event. Below, there is a row for each {days[0]}, and a user's rows are added up."
        return Question(text, asks=(_switch("input.sum_rows"),))
    return Question(
        f"{start} names an event. Below, metrics are means over rows, and each value is one independent unit.",
        "To add up each one's rows instead, set columns.user_id and input.sum_rows.",
        (_switch("input.each_row_is_a_user"), _ask("columns.unit", [user], user)),
    )


def _missing_time(table: _Seen, stamps: Sequence[str]) -> Question:
    if stamps:
        return _missing(table, "timestamp", stamps, stamps[0] if len(stamps) == 1 else None)
    named = [name for name in table.free() if key(name) in times.DOUBTFUL]
    why = f" ({named[0]} holds values such as {listing(table.free()[named[0]].labels, 2)})" if named else ""
    return Question(f"{table.label}: no timestamp column, and none holds dates{why}. Export the time of each event.")
