"""From the cells of tables of totals, in any of their shapes, to one row for each variant, day and segment."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from abkit.choices import Choice, Question
from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, NeedsSetting, listing, setting
from abkit.model.totals_table import Stated, TotalsRow, TotalsTable
from abkit.names import plain_name
from abkit.results.analysis import InputFile
from abkit.schema import model_tables, total_columns, total_names
from abkit.schema.controls import usual_control
from abkit.schema.paths import stem, variant_in_path
from abkit.schema.strict import usual_spellings
from abkit.schema.total_columns import Layout
from abkit.totals import subtotals
from abkit.totals.bases import choose_base, whole_columns, with_ratios
from abkit.totals.cells import Cells, read_cells
from abkit.totals.days import number_days
from abkit.totals.overlaps import check_blanks, check_segments, is_cumulative, running_choice, undated_rows
from abkit.totals.sheets import Sheet
from abkit.totals.subtotals import NO_LEVEL, Subtotals, without_subtotals, without_total_rows
from abkit.totals.unsummable import refuse_earlier_period, refuse_frequencies

MAX_EXPERIMENTS, MAX_LEVELS = 10_000, 50
SUMMARY_ROW, BLANK_DAY = "a total of other rows", "a day with no counts"


@dataclass(frozen=True)
class ReadTotals:
    table: TotalsTable
    files: list[InputFile]
    set_aside: Counter[str]
    duplicates: int
    notes: list[str]
    warnings: tuple[str, ...] = ()
    choices: list[Choice] = field(default_factory=list)
    questions: tuple[Question, ...] = ()


@dataclass
class _Reading:
    """The cells of all sheets, with the names of their numbers and words, and what has been decided so far."""

    where: str
    config: Config
    rows: list[Cells] = field(default_factory=list)
    amounts: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    lines: Counter[str] = field(default_factory=Counter)
    aside: Counter[str] = field(default_factory=Counter)
    subtotals: Subtotals = field(default_factory=Subtotals)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    @property
    def named_segments(self) -> list[str]:
        return [*map(plain_name, self.config.users.segments or ())]


def read_totals(engine: DuckEngine, sheets: Sequence[Sheet], config: Config) -> ReadTotals:
    reading = _read_sheets(engine, sheets, config)
    columns = [*reading.amounts, *reading.words]
    of_models = _without_offline_values(reading)
    _set_total_rows_aside(reading)
    paired = _one_variant_a_row(reading, sheets)
    dated = _settle_days(reading)
    _leave_out_one_sided_columns(reading)
    layout, base_choice = choose_base(reading.rows, reading.amounts, config.input.totals, reading.where)
    layout = with_ratios(reading.rows, layout)
    segments = _segments(reading)
    refuse_earlier_period(reading.rows, reading.words, reading.named_segments, config, reading.where)
    refuse_frequencies(reading.rows, [_key(row, segments) for row in reading.rows], layout, reading.where)
    unique, duplicates = _without_repeats(reading, segments, layout)
    rows = _counted_once(reading, _merged(unique, segments, layout, reading.where, reading.aside), segments, layout)
    table = TotalsTable(
        reading.where,
        rows,
        layout.base,
        layout.people,
        layout.shown,
        tuple(segments),
        dated,
        daily=layout.daily,
        ratios=layout.ratios,
        of_models=of_models,
        added_up=_too_many_levels(reading, rows, segments),
    )
    cumulative = is_cumulative(table, config.input.cumulative, from_start="elapsed" in reading.rows[0])
    if cumulative and config.input.cumulative is None:
        reading.notes.append("The counts rise with the time since the start, so they are read as running totals.")
    used = {*layout.used, *layout.ratios, *segments, *paired}
    if unused := [name for name in dict.fromkeys([*columns, *reading.amounts]) if name not in used]:
        reading.notes.append(f"These columns are not used: {listing(unused)}.")
    choices = [base_choice, running_choice(cumulative, config.input.cumulative), *_level_choices(reading, table)]
    return ReadTotals(
        replace(table, cumulative=cumulative),
        _input_files(sheets, reading.lines),
        +reading.aside,
        duplicates,
        reading.notes,
        tuple(dict.fromkeys([*reading.warnings, *reading.subtotals.warnings])),
        [*choices, *reading.choices],
    )


def _read_sheets(engine: DuckEngine, sheets: Sequence[Sheet], config: Config) -> _Reading:
    reading = _Reading(listing(dict.fromkeys(sheet.file.label for sheet in sheets), 3), config)
    engine.connection.execute("SET preserve_insertion_order = true")
    amounts, words, places = list[str](), list[str](), list[str]()
    for sheet in sheets:
        cells, numbers, texts = read_cells(engine, sheet, config)
        if cells and "variant" not in cells[0] and (variant := _variant_from_place(sheet, sheets, config)):
            cells = [row | {"variant": variant} for row in cells]
            places.append(variant)
        reading.lines[sheet.file.label] += len(cells)
        reading.rows += cells
        amounts += numbers
        words += texts
    if not reading.rows:
        raise InputError(f"{reading.where}: has no rows. Export it again.")
    if places:
        reading.choices.append(_place_choice(places, sheets, config))
    # A segment's levels may be numbers, as in tiers 1 to 3.
    numbered = [name for name in reading.named_segments if name in amounts]
    for row in reading.rows:
        row |= {f"x_{name}": _as_level(row.get(f"x_{name}")) for name in numbered}
    reading.amounts = [name for name in dict.fromkeys(amounts) if name not in numbered]
    reading.words = [*dict.fromkeys([*words, *numbered])]
    return reading


def _as_level(cell: object) -> object:
    return str(cell).removesuffix(".0") if isinstance(cell, int | float) else cell


def _input_files(sheets: Sequence[Sheet], lines: Counter[str]) -> list[InputFile]:
    paths = {sheet.file.label: sheet.file.path for sheet in sheets}
    sizes = {name: path.stat().st_size for name, path in paths.items() if path}
    return [InputFile(name, sizes.get(name), count) for name, count in sorted(lines.items())]


def _place_of(sheet: Sheet) -> str:
    return sheet.table.part or stem(sheet.file)


def _variant_from_place(sheet: Sheet, sheets: Sequence[Sheet], config: Config) -> str | None:
    """Sheets or files are the variants if the settings say so, or one is named like a control."""
    has_control = len(sheets) > 1 and usual_control([*map(_place_of, sheets)])
    return variant_in_path(sheet.file, sheet.table.part, config) or (_place_of(sheet) if has_control else None)


def _place_setting(sheets: Sequence[Sheet]) -> tuple[str, str]:
    if all(sheet.table.part for sheet in sheets):
        return "input.variant_from", "sheet"
    if len({*map(_place_of, sheets)}) == 1:
        return "input.variant_from", "folder"
    return "input.variant_from_file_name", "true"


def _place_choice(places: Sequence[str], sheets: Sequence[Sheet], config: Config) -> Choice:
    subject, variants = "variants from sheets or files", listing(dict.fromkeys(places))
    if config.input.variant_from:
        return Choice(subject, variants, "set", "input.variant_from")
    if config.input.variant_from_file_name:
        return Choice(subject, variants, "set", "input.variant_from_file_name")
    return Choice(subject, variants, "certain", _place_setting(sheets)[0])


def _set_total_rows_aside(reading: _Reading) -> None:
    counts = whole_columns(reading.rows, total_columns.layout_of(reading.amounts, None, None).sums)
    kept, reading.subtotals = without_total_rows(
        reading.rows, counts, reading.words, reading.config.input.subtotals, reading.where
    )
    if not kept:
        raise InputError(f"{reading.where}: has only totals in place of dates. Remove its date column.")
    reading.aside[SUMMARY_ROW] += len(reading.rows) - len(kept)
    reading.rows = kept


def _without_offline_values(reading: _Reading) -> bool:
    """An AUC beside a model's clicks is no sum. Return whether the table has such values."""
    if not any(map(model_tables.is_ranking_metric, reading.amounts)):
        return False
    offline = model_tables.offline_columns(reading.amounts).values()
    reading.amounts = [name for name in reading.amounts if name not in offline]
    reading.notes.append(f"These are offline values, for abkit agreement: {listing(offline)}.")
    return True


def _one_variant_a_row(reading: _Reading, sheets: Sequence[Sheet]) -> list[str]:
    """Returns the columns that stood side by side."""
    rows = reading.rows
    if len(sides := total_columns.sides_of(reading.amounts)) > 1:
        reading.notes.append("Each row holds the control and a treatment side by side.")
        reading.choices.append(Choice("variants", "side by side in each row", "certain", "columns.variant"))
        reading.amounts = [*sides]
        reading.rows = [
            row
            | {f"x_{name}": row.get(f"x_{columns[side]}") for name, columns in sides.items()}
            | {"variant": (row.get("variant") or "treatment") if side else "control", "lines": side}
            for row in rows
            for side in (0, 1)
        ]
        return [name for columns in sides.values() for name in columns]
    if any("variant" in row for row in rows):
        return []
    if "experiment" not in rows[0] or rows[0].keys() & {"time", "metric"}:
        raise _variant_question(reading, sheets)
    reading.notes.append(
        "There is no variant column, so each row of an experiment is one, and the first is the control."
    )
    reading.choices.append(Choice("variants", "a row each, the control first", "guessed", "columns.variant"))
    seen = Counter[str]()
    for row in rows:
        seen[row["experiment"]] += 1
        row["variant"] = "control" if seen[row["experiment"]] == 1 else f"row {seen[row['experiment']]}"
    return []


def _variant_question(reading: _Reading, sheets: Sequence[Sheet]) -> InputError:
    problem = f"{reading.where}: holds totals, but has no variant column."
    labels = {name: {row.get(f"x_{name}") for row in reading.rows} - {None} for name in reading.words}
    columns = [name for name in reading.words if len(labels[name]) > 1]
    telling = [name for name in columns if usual_control(sorted(map(str, labels[name])))]
    if len(sheets) > 1 and not telling:
        key, value = _place_setting(sheets)
        advice = f"If each sheet or file is a variant, add {setting(key, value)}; or name it in columns.variant."
        return NeedsSetting(f"{problem} {advice}", key, [value])
    return NeedsSetting(
        f"{problem} Name it in columns.variant, or set input.variant_from.",
        "columns.variant",
        [*dict.fromkeys([*telling, *columns, *reading.amounts])],
        sure=len(telling) == 1,
    )


def _settle_days(reading: _Reading) -> bool:
    """Returns whether days are dates, and not counted from a start."""
    rows = reading.rows
    if not any("yearless" in row for row in rows):
        _tidy_labels(rows, reading.where)
        return not any("elapsed" in row for row in rows)
    _tidy_labels(rows, reading.where, "time")
    choice = number_days(rows, reading.config, reading.where)
    reading.choices.append(choice)
    return choice.basis == "set"


def _leave_out_one_sided_columns(reading: _Reading) -> None:
    """A column that only one variant's sheet has cannot be compared."""
    headings: dict[object, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in reading.rows:
        headings[row.get("experiment")][row["variant"]].update(row)
    compared = [variants.values() for variants in headings.values() if len(variants) > 1]
    shared = [
        name
        for name in reading.amounts
        if any(sum(f"x_{name}" in heading for heading in variants) > 1 for variants in compared)
    ]
    if shared and (one_sided := [name for name in reading.amounts if name not in shared]):
        reading.warnings.append(
            f"{reading.where}: only one variant has {listing(one_sided)}, so nothing can be compared with it. If"
            " another has it under another heading, spell them alike."
        )
        reading.amounts = shared


def _counted_once(reading: _Reading, rows: list[TotalsRow], segments: Sequence[str], layout: Layout) -> list[TotalsRow]:
    settings, where = reading.config.input, reading.where
    if segments:
        counts = [layout.base, *whole_columns(reading.rows, layout.summed[1:])]
        parts, decided = without_subtotals(rows, counts, settings.subtotals, where)
        reason = "a subtotal, or a part that misses it" if decided.warnings else SUMMARY_ROW
        reading.aside[reason] += round(sum(row.lines for row in rows) - sum(row.lines for row in parts))
        reading.subtotals |= decided
        rows = parts
    check_segments(rows, segments, layout.base, reading.named_segments, where)
    if not settings.cumulative and "metric" not in reading.rows[0]:
        check_blanks(rows, where)
    if "day" in reading.rows[0]:
        return rows
    return undated_rows(rows, layout.base, bool(layout.people), settings.cumulative, where, reading.aside)


def _too_many_levels(reading: _Reading, rows: Sequence[TotalsRow], segments: Sequence[str]) -> tuple[str, ...]:
    added_up = []
    for place, name in enumerate(segments):
        pairs = {(row.experiment, row.segment[place]) for row in rows}
        levels = max(Counter(experiment for experiment, _ in pairs).values(), default=0)
        if levels > MAX_LEVELS:
            added_up.append(name)
            reading.warnings.append(
                f"{reading.where}: {name} has {levels:,} values, and a segment is shown with up to {MAX_LEVELS}. All"
                " its rows count, but it gets no results of its own. Group its values to see them."
            )
    return tuple(added_up)


def _level_choices(reading: _Reading, table: TotalsTable) -> list[Choice]:
    choices, totals = [], reading.subtotals
    if totals.labels or totals.answered:
        labels = listing(sorted(totals.labels)) or "none"
        choices.append(Choice("subtotals", labels, "set" if totals.answered else "certain", subtotals.SETTING))
    if table.segments:
        are_named = {*table.segments} <= {*reading.named_segments}
        choices.append(Choice("segments", listing(table.segments), "set" if are_named else "certain", "users.segments"))
    return choices


def _tidy_labels(rows: Sequence[Cells], where: str, date: str = "day") -> None:
    for role in ("variant", "experiment", "metric", date):
        filled = [row for row in rows if row.get(role) is not None]
        if filled and len(filled) < len(rows):
            odd = next(row for row in rows if row.get(role) is None)
            example = listing((value for value in odd.values() if value is not None), 5)
            raise InputError(
                f"{where}: a row has no {'date' if role == date else role} ({example}). Fill it in, or remove the row."
            )
        usual = usual_spellings(Counter(row[role] for row in filled)) if role != date else {}
        for row in filled if usual else ():
            row[role] = usual[row[role]]
    if len({row.get("experiment") for row in rows}) > MAX_EXPERIMENTS:
        raise InputError(f"{where}: has over {MAX_EXPERIMENTS:,} experiments. Split it.")


def _key(row: Cells, segments: Sequence[str]) -> tuple[Any, ...]:
    labels = [row.get(role) for role in ("experiment", "variant", "metric", "time")]
    levels = [row.get(f"x_{name}") for name in segments]
    return (*labels, *levels)


def _segments(reading: _Reading) -> list[str]:
    """A column of words is a segment if it tells apart rows that are otherwise of the same thing.

    One with a level for nearly every row only names the rows, unless a total is among them.
    """
    rows, named = reading.rows, reading.named_segments
    segments: list[str] = []
    for name in reading.words:
        if "day" not in rows[0] and total_names.is_period(name) and name not in named:
            continue
        levels = {str(row.get(f"x_{name}")) for row in rows}
        splits = len({_key(row, [*segments, name]) for row in rows}) > len({_key(row, segments) for row in rows})
        if splits and (name in named or len(levels) <= len(rows) / 2 or any(map(total_names.may_be_total, levels))):
            segments.append(name)
    if idle := [name for name in named if name not in segments]:
        reading.warnings.append(
            f"{reading.where}: users.segments names {listing(idle)}, which splits no variant's rows."
        )
    return segments


def _without_repeats(reading: _Reading, segments: Sequence[str], layout: Layout) -> tuple[list[Cells], int]:
    """Undated rows of sums may be many for a variant. Any other row must be the only one of its kind."""
    rows = reading.rows
    if not rows[0].keys() & {"day", "metric"} and not layout.statistics and "lines" not in rows[0]:
        distinct = {tuple(row.items()): row for row in rows}
        is_pasted_twice = len({_key(row, segments) for row in rows}) == len(distinct)
        return ([*distinct.values()], len(rows) - len(distinct)) if is_pasted_twice else ([*rows], 0)
    unique: dict[tuple[Any, ...], Cells] = {}
    repeats = 0
    for row in rows:
        first = unique.setdefault(_key(row, segments), row)
        if first is not row and any(first.get(f"x_{name}") != row.get(f"x_{name}") for name in layout.used):
            raise _clash(reading, row, segments, layout.base)
        if first is not row:
            repeats += row.get("lines", 1)
    return [*unique.values()], repeats


def _clash(reading: _Reading, row: Cells, segments: Sequence[str], base: str) -> InputError:
    """A column of a few numbers may be the segment that tells two rows apart."""
    rows = reading.rows
    problem = f"{reading.where}: two rows give different totals for {listing(filter(None, _key(row, segments)))}."
    options = [
        ",".join([*reading.named_segments, name])
        for name in reading.amounts
        if name != base
        and len({other.get(f"x_{name}") for other in rows}) <= len(rows) / 2
        and len({_key(other, [*segments, name]) for other in rows}) == len(rows)
    ]
    if not options:
        return InputError(f"{problem} Keep one, or add the column that tells them apart.")
    advice = f"Keep one or, if they are segments, add {setting('users.segments', options[0])}."
    return NeedsSetting(f"{problem} {advice}", "users.segments", options)


def _stated(row: Cells, layout: Layout, where: str) -> Iterator[tuple[str, Stated]]:
    users = row.get(f"x_{layout.base}") or 0
    for name, columns in layout.statistics.items():
        given = {kind: row.get(f"x_{column}") for kind, column in columns.items()}
        if any((given.get(kind) or 0) < 0 for kind in ("variance", "sd", "error")):
            raise InputError(f"{where}: a spread of {name or row.get('metric') or 'the mean'} is negative. Correct it.")
        mean, total = given.get("mean"), row.get(f"x_{name}")
        if "mean" not in given and total is not None and users:
            mean = total / users
        if mean is not None:
            metric = plain_name(row.get("metric") or "")
            metric = f"metric_{metric}" if metric.isdigit() else metric
            yield name or metric or "value", Stated(users, mean, _variance(given, users))


def _variance(given: Mapping[str, float | None], users: float) -> float | None:
    """One user's, from the first that is given of the variance, the sd and the mean's standard error."""
    if (variance := given.get("variance")) is not None:
        return variance
    if (sd := given.get("sd")) is not None:
        return sd**2
    if (error := given.get("error")) is not None:
        return error**2 * users
    return None


def _merged(
    rows: Sequence[Cells], segments: Sequence[str], layout: Layout, where: str, aside: Counter[str]
) -> list[TotalsRow]:
    """A long table's metrics come together in one row. Rows of one day stay apart, in their order of time."""
    merged: dict[object, TotalsRow] = {}
    for place, row in enumerate(sorted(rows, key=lambda row: (row.get("day") or 0, row.get("elapsed") or 0))):
        sums: Cells = {name: row.get(f"x_{name}") for name in layout.summed}
        base, lines = sums[layout.base], row.get("lines", 1)
        for count, rate in layout.rates.items():
            of = sums[layout.shown] if count == "clicks" and layout.shown else base
            if (share := row.get(f"x_{rate}")) is not None and math.isnan(share):
                raise InputError(
                    f"{where}: {rate} may hold percentages or fractions. Give the count; or add % to each value if 0.5"
                    " means 0.5%, or remove it from the heading if 0.5 means 50%."
                )
            if share is not None and share > 1:
                raise InputError(
                    f"{where}: {rate} holds {share:g}, which is no share. Write it like 0.05 or 5%, or give the count."
                )
            sums[count] = None if share is None or of is None else round(share * of)
        counts = [value for name, value in sums.items() if value is not None and not total_names.holds_money(name)]
        if base is None and not counts and "day" in row and not segments and not layout.statistics:
            aside[BLANK_DAY] += lines
            continue
        if base is None or base < 0 or not math.isfinite(base):
            raise InputError(
                f"{where}: {layout.base} is empty or negative for"
                f" {listing(filter(None, _key(row, segments)))}. Correct it."
            )
        if not base and (layout.statistics or not any(sums.values())):
            aside["nobody counted"] += lines
            continue
        levels = tuple(str(row.get(f"x_{name}") or NO_LEVEL) for name in segments)
        if "metric" in row and not layout.statistics:
            raise InputError(f"{where}: a table with a metric column needs users, mean, and sd or variance. Add them.")
        key = (row.get("experiment"), row["variant"], row.get("time"), levels) if "metric" in row else place
        totals = merged.setdefault(
            key, TotalsRow(row.get("experiment") or "experiment", row["variant"], row.get("day"), levels, lines=0)
        )
        totals.stated |= dict(_stated(row, layout, where))
        for name in (name for name in sums if sums[name] is not None and name not in layout.statistics):
            totals.sums[name] = max(float(sums[name]), totals.sums.get(name, -math.inf))
        totals.lines += lines
    return [*merged.values()]
