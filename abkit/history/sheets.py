"""The sheet that teams keep: a row for each experiment, with lifts, and their intervals or p-values."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from scipy.special import ndtri

from abkit.clock import DAY
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.errors import InputError, listing
from abkit.history.lifts import History, Lift
from abkit.names import key
from abkit.quoting import identifier, literal
from abkit.read import numbers, values
from abkit.read.delimited import take_rejects
from abkit.read.formats import open_file, reading
from abkit.read.nested import flatten
from abkit.read.table import Reader, Table, scan
from abkit.read.times import dates_in
from abkit.results.analysis import Experiment
from abkit.schema.directions import offline_direction, online_direction
from abkit.schema.matching import known_keys, match_roles
from abkit.schema.strict import Options, Schema, label_key
from abkit.schema.totals import bases

MAX_ROWS = 50_000
LABELS = {
    "experiment": ("experiment", "experiment_name test test_name", "experiment_id test_id name id"),
    "variant": ("variant", "variant_name treatment arm model"),
    "metric": ("metric", "metric_name"),
    "date": ("date", "start_date start started", "end_date end"),
    "shipped": ("shipped launched", "decision"),
    "status": ("status", "state validity"),
}
_LIFT = r"lift|uplift|delta|change|effect|Δ"
_INTERVAL = r"ci|interval|bound"
# For each kind of column, the words that tell it, in the order in which they are tried.
KINDS = {
    "low": "low|lower|lo|lb|lcl",
    "high": "high|upper|hi|ub|ucl",
    "p": "p|pval|pvalue",
    "error": "se|stderr|error",
    "both": _INTERVAL,
    "lift": _LIFT,
}
_FILLER = f"{_LIFT}|{_INTERVAL}|online|offline|rel|relative|confidence|conf|value|val|std|standard"
_FILLER += "|pct|percent|in|of|80|90|95|99"
_NO_NUMBER = "(?i)^(p *)?[<=≤]+|[*]+$|^(tbd|pending|running)$"
# Such a p-value says that a result is unclear, and nothing of its error. It is read as 1.
_UNCLEAR = "(?i)^((p *)?[>≥].*|n[.]?s[.]?|not sig.*)$"
_PLUS_MINUS = "^(±|[+]/?-) *"
_ABSOLUTE = "pp|ppt|pts|points|bp|bps|abs|absolute"
_YES = r"(y|yes|true|1|x|✓|✔|ship(ped)?|launch(ed)?|roll(ed)?.?out|live|\d+[-./]\d+[-./]\d+)(\W.*)?"
_NO = (
    r"(n|no|not|false|0|-|–|✗|do not|don.t|kill(ed)?|revert(ed)?|rolled back|stop(ped)?|reject(ed)?|abandon(ed)?"
    r"|iterate|hold|pending|tbd)(\W.*)?"
)
_UNUSABLE = r"\b(invalid|srm|broken|bug|aborted|cancell?ed|void)\b"


@dataclass(frozen=True)
class Heading:
    """`metric` is empty where the heading names none. `level` is that of an interval."""

    text: str
    metric: str
    kind: str
    level: float
    is_percent: bool


def heading(text: str) -> Heading | None:
    words = re.findall(
        r"[^\W_]+(?:@\d+)?", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).replace("Δ", " delta ").lower()
    )
    # The last such word tells, so that "error rate lift" is a lift.
    telling = [
        (n, kind) for n, word in enumerate(words) for kind, pattern in KINDS.items() if re.fullmatch(pattern, word)
    ]
    if not telling:
        return None
    kinds = {kind for n, kind in telling if kind != "error" or words[n:] in (["error"], ["se"], ["stderr"])}
    if not (kind := next((own for own in KINDS if own in kinds), None)):
        return None
    level = re.search(r"\b(80|90|95|99)\b ?%?", text)
    metric = "_".join(word for word in words if not re.fullmatch(f"{_FILLER}|{KINDS[kind]}", word))
    is_percent = bool(re.search("%|pct|percent", text.replace(level[0], "") if level else text, re.I))
    return Heading(text, metric, kind, int(level[1]) / 100 if level else 0.95, is_percent)


def _tables(engine: DuckEngine, path: Path, options: Options, known: Iterable[str] = ()) -> Iterator[Table]:
    keys = {*known, *known_keys(LABELS)}
    reader = Reader(
        engine.connection, engine.scratch, options.encoding, lambda name: key(name) in keys or bool(heading(name))
    )
    with reading([str(path)]):
        yield from (flatten([table], engine.connection)[0] for table in open_file(path, str(path), reader))


def _has_lifts(table: Table) -> bool:
    """Totals may show lifts too, beside each variant's users."""
    counted = any(bases(table.columns)) and any(key(name) in ("variant", "group", "arm") for name in table.columns)
    return not counted and any(own.kind == "lift" for own in filter(None, map(heading, table.columns)))


def kind_of(path: Path, options: Options, long: Schema) -> Literal["long", "sheet", "other"]:
    with open_duckdb() as engine:
        tables = list(_tables(engine, path, options, known_keys(long.vocabulary)))
    needs = [known_keys({role: long.vocabulary[role]}) for role in ("kind", "control_value")]
    if any(all(need & {*map(key, own.columns)} for need in needs) for own in tables):
        return "long"
    return "sheet" if any(map(_has_lifts, tables)) else "other"


def add_sheet(
    history: History, path: Path, options: Options, date_order: str | None, known: Mapping[str, Experiment]
) -> None:
    """`known` are the experiments that have a result from elsewhere."""
    with open_duckdb() as engine:
        engine.connection.execute("SET preserve_insertion_order = true")
        for table in filter(_has_lifts, list(_tables(engine, path, options))):
            _add_rows(history, engine, table, options, date_order, known)


def _headings(table: Table, taken: Iterable[str]) -> list[Heading]:
    """An interval or a p-value that names no metric belongs to the lift on its left."""
    found: list[Heading] = []
    every = [*filter(None, (heading(name) for name in table.columns if name not in taken))]
    absolute = [own for own in every if re.search(f"(^|_)({_ABSOLUTE})(_|$)", own.metric)]
    relative = {own.metric for own in every if own.kind == "lift" and own not in absolute}
    bare = f"_?({_ABSOLUTE})$|^({_ABSOLUTE})_"
    if alone := [own for own in absolute if own.kind == "lift" and re.sub(bare, "", own.metric) not in relative]:
        raise InputError(
            f"{table.label}: {alone[0].text} holds differences, and lifts must be relative. Divide it, and its"
            " interval, by the control's value."
        )
    for own in every:
        last = next((other for other in reversed(found) if other.kind == "lift"), None)
        found.append(replace(own, metric=last.metric) if last and not own.metric and own.kind != "lift" else own)
    # Online and offline CTR are two metrics.
    found = [replace(own, metric=f"offline_{own.metric}") if _is_twin(own, found) else own for own in found]
    names = [(own.metric, own.kind) for own in found]
    if twice := [own.text for own in found if names.count((own.metric, own.kind)) > 1]:
        raise InputError(f"{table.label}: {listing(twice)} seem to hold the same thing. Rename or remove one.")
    return [own for own in found if (own.metric, "lift") in names and own not in absolute]


def _is_twin(own: Heading, others: Iterable[Heading]) -> bool:
    online = {other.metric for other in others if "offline" not in other.text.lower()}
    return "offline" in own.text.lower() and own.metric in online


def _add_rows(
    history: History,
    engine: DuckEngine,
    table: Table,
    options: Options,
    date_order: str | None,
    known: Mapping[str, Experiment],
) -> None:
    usual, file, above = {label_key(name): name for name in known}, Path(table.label).name, None
    roles = {role: own[0] for role, own in match_roles(table, LABELS, {}).items()}
    if "experiment" not in roles:
        raise InputError(
            f"{table.label}: no experiment column (found: {listing(table.columns)}). Rename one to Experiment."
        )
    headings = _headings(table, roles.values())
    cells = {identifier(role): values.label(table.columns[name], values.MISSING) for role, name in roles.items()}
    cells |= _cells(table, headings)
    with reading([table.label]):
        listed = ", ".join(f"{sql} AS {name}" for name, sql in cells.items())
        engine.table(
            "sheet",
            scan([table]).query(f"SELECT {listed} FROM scanned WHERE {values.has_content(table)} LIMIT {MAX_ROWS + 1}"),
        )
        if lines := take_rejects(engine.connection, [table])[0].lines:
            raise InputError(f"{table.label}: line {lines[0]} does not parse. Correct it, or remove it.")
    columns = _numbers(engine, table, headings, options, history.notes)
    time = "date" in roles and dates_in(engine.rows, "sheet", '"date"', date_order, table.label)
    labels = engine.rows(f"SELECT {', '.join(map(identifier, roles))}, {time or 'NULL'} / {DAY} FROM sheet")
    if len(labels) > MAX_ROWS:
        raise InputError(f"{table.label}: has over {MAX_ROWS:,} rows. Keep one for each experiment and variant.")
    for place, (*own, day) in enumerate(labels):
        row, lifts = (
            dict(zip(roles, own, strict=True)),
            [h for h in headings if h.kind == "lift" and columns[h.metric, "lift"][place] is not None],
        )
        # A merged cell names its experiment in the first of its variants' rows.
        above = row["experiment"] = row["experiment"] or (above if row.get("variant") else None)
        if lifts and not row["experiment"]:
            raise InputError(
                f"{table.label}: row {place + 1} has a lift and no experiment. Fill it in, or remove the row."
            )
        if not lifts or re.fullmatch("total|average|mean|median", row["experiment"], re.I):
            history.notes.append(f"{file}: {row['experiment'] or f'row {place + 1}'} is no experiment with a lift.")
            continue
        if re.search(_UNUSABLE, f"{row.get('status')} {row.get('shipped')}", re.I):
            history.notes.append(
                f"{row['experiment']} is left out, because it is marked {row.get('status') or row['shipped']}."
            )
            continue
        experiment = usual.setdefault(label_key(row["experiment"]), row["experiment"])
        if not (variant := _variant(row.get("variant"), known.get(experiment))):
            history.notes.append(f"{file}: {experiment} is left out, since its result has several variants. Name one.")
            continue
        arm = experiment, variant
        history.listed.setdefault(arm[0], len(history.listed))
        history.begun |= {} if day is None else {arm[0]: day}
        history.shipped |= {arm: _is_shipped(row["shipped"], table.label)} if "shipped" in row else {}
        for lift in lifts:
            given = {kind: column[place] for (metric, kind), column in columns.items() if metric == lift.metric}
            level = next((h.level for h in headings if h.metric == lift.metric and h.kind in ("low", "both")), 0.95)
            name = lift.metric or "_".join(label_key(row.get("metric") or "lift").split())
            found = _lift(given, level, f"{table.label}: {name} of {arm[0]}")
            if history.lifts[_side(lift, name, len(given) > 1)][name].setdefault(arm, found) != found:
                raise InputError(
                    f"{table.label}: two rows give different lifts for {arm[0]}. Keep one, or add a Variant column."
                )


def _variant(given: str | None, result: Experiment | None) -> str | None:
    """As the experiment's result spells it, so that the two count once."""
    names = [own.name for own in result.variants if own.name != result.control] if result else ["treatment"]
    if given:
        return next((name for name in names if label_key(name) == label_key(given)), given)
    return names[0] if len(names) == 1 else None


def _is_shipped(text: str | None, label: str) -> bool:
    if not text or re.fullmatch(_NO, text, re.I):
        return False
    if not re.fullmatch(_YES, text, re.I):
        raise InputError(f"{label}: it is not clear whether '{text[:60]}' means shipped. Write yes or no.")
    return True


def _side(own: Heading, name: str, is_tested: bool) -> str:
    if said := re.search("offline|online", own.text.lower()):
        return said[0]
    offline, online = offline_direction(name) != "neither", online_direction(name) != "neither"
    return (
        "offline"
        if (offline and not (online and (is_tested or name == "ctr"))) or not (online or offline or is_tested)
        else "online"
    )


def _cells(table: Table, headings: Iterable[Heading]) -> dict[str, str]:
    """A column that holds both ends of an interval becomes two, and a third for a half-width."""
    cells: dict[str, str] = {}
    for n, own in enumerate(headings):
        text = values.number_text(table.columns[own.text])
        text = f"regexp_replace(trim({text}), {literal(_UNCLEAR)}, '{'1' * (own.kind == 'p')}')"
        text = f"nullif(trim(regexp_replace({text}, {literal(_NO_NUMBER)}, '', 'g')), '')"
        if own.kind == "both":
            ends = literal(r"^[\[(]?\s*(.+?)\s*(?:;|, |\sto\s|\.\.+|\s[-–]\s|,)\s*([^\])]+)[\])]?$")
            half = f"regexp_matches({text}, {literal(_PLUS_MINUS)})"
            either = [f"coalesce(nullif(regexp_extract({text}, {ends}, {end}), ''), {text})" for end in (1, 2)]
            cells[f"c{n}_1"] = f"CASE WHEN NOT {half} THEN {either[0]} END"
            cells[f"c{n}_2"] = f"CASE WHEN NOT {half} THEN {either[1]} END"
            cells[f"c{n}_3"] = f"CASE WHEN {half} THEN regexp_replace({text}, {literal(_PLUS_MINUS)}, '') END"
        else:
            cells[f"c{n}_1"] = text
    return cells


def _numbers(
    engine: DuckEngine, table: Table, headings: list[Heading], options: Options, notes: list[str]
) -> dict[tuple[str, str], list[float | None]]:
    """By metric and kind, as fractions. A metric's interval has the unit of its lift, unless it has one of its own."""
    label = table.label
    places = {
        f"c{n}_{end}": (own, kind)
        for n, own in enumerate(headings)
        for end, kind in enumerate(("low", "high", "half") if own.kind == "both" else (own.kind,), 1)
    }
    spelt = numbers.survey(engine.rows, "sheet", [*places])
    decimal = numbers.decimal_mark({places[name][0].text: own for name, own in spelt.items()}, options.decimal, label)
    found, percent = {}, dict[str, bool]()
    for name, (own, kind) in sorted(places.items(), key=lambda item: item[1][1] != "lift"):
        rows = engine.rows(f"SELECT {numbers.number(name, decimal)}, {name}, {numbers.is_empty(name)} FROM sheet")
        if odd := next((text for value, text, is_empty in rows if value is None and not is_empty), None):
            raise InputError(
                f"{label}: {own.text} holds '{odd[:60]}', which is not a number. Correct it, or leave it empty."
            )
        marked = {"%" in text for value, text, _ in rows if value}
        if len(marked) > 1 and not own.is_percent:
            raise InputError(f"{label}: {own.text} mixes percentages and plain numbers. Write them alike.")
        is_percent = own.is_percent or True in marked or (kind != "p" and percent.get(own.metric, False))
        sizes = [abs(value) for value, _, _ in rows if value is not None]
        if own.is_percent and table.part and True not in marked and sizes and max(sizes) < 1 and kind == "lift":
            raise InputError(
                f"{label}: {own.text} holds {max(sizes):g} at most, so its cells may be fractions formatted as"
                " percent. If so, remove the % from the headings; if not, save the sheet as CSV."
            )
        if kind == "lift" and not percent.setdefault(own.metric, is_percent):
            if sum(size >= 1 for size in sizes) > len(sizes) / 10:
                raise InputError(
                    f"{label}: {own.text} holds {max(sizes):g}, which may be in percent. If so, add (%) to its heading."
                )
            notes.append(f"{own.text} has no % sign, so 0.05 in it is read as 5%.")
        found[own.metric, kind] = [value and value / (100 if is_percent else 1) for value, _, _ in rows]
    return found


def _lift(given: Mapping[str, float | None], level: float, place: str) -> Lift:
    """A p-value gives the error only roughly, and not at all for a lift of zero."""
    value, low, high, p, error = (given.get(kind) for kind in ("lift", "low", "high", "p", "error"))
    assert value is not None
    if half := given.get("half"):
        low, high = value - half, value + half
    if value < -1 or (p is not None and not 0 <= p <= 1) or (error or 0) < 0:
        raise InputError(f"{place} has an impossible lift, error or p-value. Correct it.")
    if low is not None and high is not None:
        if not low <= value <= high:
            raise InputError(f"{place} lies outside its own interval. Correct it, and write all three in one unit.")
        error = (high - low) / 2 / float(ndtri((1 + level) / 2))
    elif not error and p is not None and value and p < 1:
        error = abs(value) / -float(ndtri(max(p, 1e-4 if not p else 0) / 2))
    clear = (
        low * high > 0 if low is not None and high is not None and level == 0.95 else None if p is None else p <= 0.05
    )
    return Lift(value, error or None, clear)
