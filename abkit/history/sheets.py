"""The sheet that teams keep: a row for each experiment, with lifts, and their intervals or p-values."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from scipy.special import ndtri

from abkit.clock import DAY
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.errors import InputError, listing
from abkit.history.lifts import History, Lift
from abkit.quoting import identifier, literal
from abkit.read import values
from abkit.read.formats import open_file
from abkit.read.number_columns import NumberColumn, read_numbers, refuse_doubt
from abkit.read.rows import copy_cells, open_flat, refuse_unparsed
from abkit.read.table import Reader, Table
from abkit.read.times import dates_in
from abkit.results.analysis import Experiment
from abkit.schema import history_sheets
from abkit.schema.history_sheets import Heading
from abkit.schema.matching import match_roles
from abkit.schema.strict import Options, label_key

MAX_ROWS = 50_000
_NO_NUMBER = "(?i)^(p *)?[<=≤]+|[*]+$|^(tbd|pending|running)$"
# Such a p-value says that a result is unclear, and nothing of its error. It is read as 1.
_UNCLEAR = "(?i)^((p *)?[>≥].*|n[.]?s[.]?|not sig.*)$"
_PLUS_MINUS = "^(±|[+]/?-) *"

# Each row's number, by metric and kind.
Figures = dict[tuple[str, str], list[float | None]]


def tables_in(engine: DuckEngine, path: Path, options: Options, knows: Callable[[str], bool]) -> list[Table]:
    return open_file(path, str(path), Reader(engine.connection, engine.scratch, options.encoding, knows))


def kind_of(path: Path, options: Options) -> history_sheets.Kind:
    headers = []
    with open_duckdb() as engine:
        for table in tables_in(engine, path, options, history_sheets.knows_any):
            with open_flat([table], engine.connection) as flat:
                headers.append([*flat.table.columns])
    return history_sheets.kind_of_file(headers)


def add_sheet(
    history: History, path: Path, options: Options, date_order: str | None, known: Mapping[str, Experiment]
) -> None:
    """`known` are the experiments that have a result from elsewhere."""
    with open_duckdb() as engine:
        engine.connection.execute("SET preserve_insertion_order = true")
        for table in tables_in(engine, path, options, history_sheets.knows):
            with open_flat([table], engine.connection) as flat:
                if not history_sheets.has_lifts(flat.table.columns):
                    continue
                roles = _roles(flat.table)
                headings = history_sheets.headings_of(flat.table.columns, roles.values(), table.label)
                cells = {role: values.label(flat.table.columns[name], values.MISSING) for role, name in roles.items()}
                cells |= _cells(flat.table, headings)
                copy_cells(engine, "sheet", flat, cells, MAX_ROWS, "Keep one for each experiment and variant.")
            refuse_unparsed(flat)
            figures = _figures(engine, table, headings, options, history.notes)
            rows = _labels(engine, [*roles], date_order, table.label)
            _add_rows(history, rows, headings, figures, known, table.label)


def _roles(table: Table) -> dict[str, str]:
    roles = {role: names[0] for role, names in match_roles(table, history_sheets.LABELS, {}).items()}
    if "experiment" not in roles:
        raise InputError(
            f"{table.label}: no experiment column (found: {listing(table.columns)}). Rename one to Experiment."
        )
    return roles


def _labels(engine: DuckEngine, roles: list[str], date_order: str | None, label: str) -> list[dict[str, Any]]:
    """Each row's labels by role, and its `day` since 1970."""
    time = "date" in roles and dates_in(engine.rows, "sheet", '"date"', date_order, label)
    rows = engine.rows(f"SELECT {', '.join(map(identifier, roles))}, {time or 'NULL'} / {DAY} FROM sheet")
    return [dict(zip([*roles, "day"], row, strict=True)) for row in rows]


def _add_rows(
    history: History,
    rows: list[dict[str, Any]],
    headings: list[Heading],
    figures: Figures,
    known: Mapping[str, Experiment],
    label: str,
) -> None:
    usual = {label_key(name): name for name in known}
    file = Path(label).name
    above = None
    for place, row in enumerate(rows):
        lifts = [h for h in headings if h.kind == "lift" and figures[h.metric, "lift"][place] is not None]
        # A merged cell names its experiment in the first of its variants' rows.
        above = row["experiment"] = row["experiment"] or (above if row.get("variant") else None)
        if lifts and not row["experiment"]:
            raise InputError(f"{label}: row {place + 1} has a lift and no experiment. Fill it in, or remove the row.")
        if not lifts or history_sheets.is_summary(row["experiment"]):
            skipped = row["experiment"] or f"row {place + 1}"
            history.notes.append(f"{file}: {skipped} is skipped, since it has no lift or sums up other rows.")
            continue
        if history_sheets.is_unusable(f"{row.get('status')} {row.get('shipped')}"):
            history.notes.append(
                f"{row['experiment']} is left out, because it is marked {row.get('status') or row['shipped']}."
            )
            continue
        experiment = usual.setdefault(label_key(row["experiment"]), row["experiment"])
        if not (variant := _variant(row.get("variant"), known.get(experiment))):
            history.notes.append(f"{file}: {experiment} is left out, since its result has several variants. Name one.")
            continue
        arm = experiment, variant
        history.listed.setdefault(experiment, len(history.listed))
        if row["day"] is not None:
            history.begun[experiment] = row["day"]
        if "shipped" in row:
            history.marked[arm] = history_sheets.is_shipped(row["shipped"], label)
        if history_sheets.is_running(row.get("status") or ""):
            history.no_launch.add(experiment)
        for heading in lifts:
            given = {kind: column[place] for (metric, kind), column in figures.items() if metric == heading.metric}
            level = next((h.level for h in headings if h.metric == heading.metric and h.kind in ("low", "both")), 0.95)
            name = heading.metric or "_".join(label_key(row.get("metric") or "lift").split())
            lift = _lift(given, level, f"{label}: {name} of {experiment}")
            side = history_sheets.side_of(heading.text, name, is_tested=len(given) > 1)
            if history.lifts[side][name].setdefault(arm, lift) != lift:
                raise InputError(
                    f"{label}: two rows give different lifts for {experiment}. Keep one, or add a Variant column."
                )


def _variant(given: str | None, result: Experiment | None) -> str | None:
    """As the experiment's result spells it, so that the two count once."""
    names = [variant.name for variant in result.variants if variant.name != result.control] if result else ["treatment"]
    if given:
        return next((name for name in names if label_key(name) == label_key(given)), given)
    return names[0] if len(names) == 1 else None


def _cells(table: Table, headings: Iterable[Heading]) -> dict[str, str]:
    """A column that holds both ends of an interval becomes two, and a third for a half-width."""
    cells: dict[str, str] = {}
    for n, heading in enumerate(headings):
        text = values.number_text(table.columns[heading.text])
        unclear = "1" if heading.kind == "p" else ""
        text = f"regexp_replace(trim({text}), {literal(_UNCLEAR)}, '{unclear}')"
        text = f"nullif(trim(regexp_replace({text}, {literal(_NO_NUMBER)}, '', 'g')), '')"
        if heading.kind == "both":
            ends = literal(r"^[\[(]?\s*(.+?)\s*(?:;|, |\sto\s|\.\.+|\s[-–]\s|,)\s*([^\])]+)[\])]?$")
            half = f"regexp_matches({text}, {literal(_PLUS_MINUS)})"
            either = [f"coalesce(nullif(regexp_extract({text}, {ends}, {end}), ''), {text})" for end in (1, 2)]
            cells[f"c{n}_1"] = f"CASE WHEN NOT {half} THEN {either[0]} END"
            cells[f"c{n}_2"] = f"CASE WHEN NOT {half} THEN {either[1]} END"
            cells[f"c{n}_3"] = f"CASE WHEN {half} THEN regexp_replace({text}, {literal(_PLUS_MINUS)}, '') END"
        else:
            cells[f"c{n}_1"] = text
    return cells


def _figures(engine: DuckEngine, table: Table, headings: list[Heading], options: Options, notes: list[str]) -> Figures:
    """As fractions. A metric's interval has the unit of its lift, unless it has one of its own."""
    columns: dict[tuple[str, str], NumberColumn] = {}
    for n, heading in enumerate(headings):
        kinds = ("low", "high", "half") if heading.kind == "both" else (heading.kind,)
        for end, kind in enumerate(kinds, 1):
            name = f"{heading.text} ({kind})" if heading.kind == "both" else heading.text
            may_be_fractions = bool(table.part) and kind == "lift"
            columns[heading.metric, kind] = NumberColumn(f"c{n}_{end}", name, heading.is_percent, may_be_fractions)
    read = read_numbers(engine.rows, "sheet", [*columns.values()], options.decimal, table.label)
    figures: Figures = {}
    for (metric, kind), column in columns.items():
        amount = read[column.cell]
        refuse_doubt(column, amount, table.label)
        lift_unit = read[columns[metric, "lift"].cell].unit
        scale = 100 if amount.unit == "plain" and lift_unit == "percent" and kind != "p" else 1
        figures[metric, kind] = [value for (value,) in engine.rows(f"SELECT {amount.sql} / {scale} FROM sheet")]
        if kind == "lift" and amount.unit == "plain":
            _check_fractions(figures[metric, kind], column.heading, table.label)
            notes.append(f"{column.heading} has no % sign, so 0.05 in it is read as 5%.")
    return figures


def _check_fractions(lifts: list[float | None], heading: str, label: str) -> None:
    """Few experiments double a metric, so a column with many such lifts is likely to be in percent."""
    sizes = [abs(lift) for lift in lifts if lift is not None]
    if sum(size >= 1 for size in sizes) > len(sizes) / 10:
        raise InputError(
            f"{label}: {heading} holds {max(sizes):g}, which may be in percent. If so, add (%) to its heading."
        )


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
        # A p-value that was rounded to 0 is taken to be 0.0001.
        error = abs(value) / -float(ndtri((p or 1e-4) / 2))
    clear = None
    if low is not None and high is not None and level == 0.95:
        clear = low * high > 0
    elif p is not None:
        clear = p <= 0.05
    return Lift(value, error or None, clear)
