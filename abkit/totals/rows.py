"""From the cells of tables of totals, in any of their shapes, to one row for each variant, day and segment."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from abkit.choices import Question
from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing, setting
from abkit.model.totals import Stated, TotalsRow, TotalsTable
from abkit.names import plain_name
from abkit.results.analysis import InputFile
from abkit.schema import total_columns
from abkit.schema.controls import usual_control
from abkit.schema.paths import stem, variant_in_path
from abkit.schema.strict import usual_spellings
from abkit.schema.total_columns import SUMMING, Layout
from abkit.totals.cells import Cells, read_cells
from abkit.totals.overlaps import (
    NO_LEVEL,
    PERIOD,
    SUMMARY_ROW,
    check_blanks,
    check_segments,
    is_rising,
    undated_rows,
    without_subtotals,
)
from abkit.totals.sheets import Sheet

MAX_EXPERIMENTS, MAX_LEVELS = 10_000, 50


@dataclass(frozen=True)
class ReadTotals:
    table: TotalsTable
    files: list[InputFile]
    set_aside: Counter[str]
    duplicates: int
    notes: list[str]
    warnings: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()


def read_totals(engine: DuckEngine, sheets: Sequence[Sheet], config: Config) -> ReadTotals:
    where = listing(dict.fromkeys(own.found.label for own in sheets), 3)
    notes: list[str] = []
    engine.connection.execute("SET preserve_insertion_order = true")
    read = [read_cells(engine, sheet, config) for sheet in sheets]
    files = Counter[str]()
    for sheet, (cells, _, _) in zip(sheets, read, strict=True):
        files[sheet.found.label] += len(cells)
        if len(sheets) > 1 or config.input.variant_from or config.input.variant_from_file_name:
            _variant_from_place(sheet, sheets, cells, config)
    rows = [row for cells, _, _ in read for row in cells]
    amounts = [*dict.fromkeys(name for _, own, _ in read for name in own)]
    words = [*dict.fromkeys(name for _, _, own in read for name in own)]
    if not rows:
        raise InputError(f"{where}: has no rows. Export it again.")
    kept = [
        row
        for row in rows
        if not any(SUMMING.fullmatch(str(row.get(role))) for role in ("variant", "experiment", "time"))
    ]
    aside = Counter({SUMMARY_ROW: len(rows) - len(kept)})
    rows, amounts = _one_variant_a_row(kept, amounts, where, notes)
    layout = total_columns.layout_of(amounts, config.input.totals and plain_name(config.input.totals))
    if not layout.people and not layout.shown:
        raise InputError(
            f"{where}: holds totals, but no column is named like a count of users or impressions (found:"
            f" {listing(amounts)}). Name it, as in {setting('input.totals', 'COLUMN')}."
        )
    _tidy_labels(rows, where)
    is_dated = "day" in rows[0]
    segments = _segments(rows, [name for name in words if is_dated or not re.fullmatch(PERIOD, name)], notes)
    unique, duplicates = _without_repeats(rows, segments, layout, where)
    found = _merged(unique, segments, layout, where, aside)
    base, trusted = layout.people or layout.shown or "", [*map(plain_name, config.users.segments or ())]
    found = without_subtotals(found, base, where, aside)
    check_segments(found, segments, base, trusted, where)
    if not config.input.cumulative and "metric" not in rows[0]:
        check_blanks(found, where)
    if not is_dated:
        found = undated_rows(found, base, bool(layout.people), config.input.cumulative, where, aside)
    elapsed = any("elapsed" in row for row in rows)
    table = TotalsTable(where, found, layout.people, layout.shown, tuple(segments), not elapsed)
    paths = {own.found.label: own.found.path for own in sheets}
    inputs = [
        InputFile(name, path.stat().st_size if (path := paths[name]) else None, n) for name, n in sorted(files.items())
    ]
    return ReadTotals(
        replace(table, cumulative=_is_cumulative(table, config, notes)), inputs, +aside, duplicates, notes
    )


def _variant_from_place(sheet: Sheet, sheets: Sequence[Sheet], cells: Sequence[Cells], config: Config) -> None:
    """Sheets or files are the variants if the settings say so, or one is named like a control."""
    places = [own.table.part or stem(own.found) for own in sheets]
    usual = sheet.table.part or stem(sheet.found) if usual_control(places) else None
    if variant := variant_in_path(sheet.found, sheet.table.part, config) or usual:
        for row in cells:
            row.setdefault("variant", variant)


def _one_variant_a_row(
    rows: list[Cells], amounts: list[str], where: str, notes: list[str]
) -> tuple[list[Cells], list[str]]:
    if len(sides := total_columns.sides_of(amounts)) > 1:
        notes.append("Each row holds the control and a treatment side by side.")
        return [
            row
            | {f"x_{name}": row.get(f"x_{columns[side]}") for name, columns in sides.items()}
            | {"variant": (row.get("variant") or "treatment") if side else "control", "lines": side}
            for row in rows
            for side in (0, 1)
        ], [*sides]
    if not any("variant" in row for row in rows):
        if "experiment" not in rows[0] or rows[0].keys() & {"day", "metric"}:
            raise InputError(
                f"{where}: holds totals, but has no variant column."
                " Name it in columns.variant, or set input.variant_from."
            )
        notes.append("There is no variant column, so each row of an experiment is one, and the first is the control.")
        seen = Counter[str]()
        for row in rows:
            seen[row["experiment"]] += 1
            row["variant"] = "control" if seen[row["experiment"]] == 1 else f"row {seen[row['experiment']]}"
    return rows, amounts


def _tidy_labels(rows: Sequence[Cells], where: str) -> None:
    for role in ("variant", "experiment", "metric", "day"):
        filled = [row for row in rows if row.get(role) is not None]
        if filled and len(filled) < len(rows):
            odd = next(row for row in rows if row.get(role) is None)
            example = listing((value for value in odd.values() if value is not None), 5)
            raise InputError(
                f"{where}: a row has no {'date' if role == 'day' else role} ({example}). Fill it in, or remove the row."
            )
        usual = usual_spellings(Counter(row[role] for row in filled)) if role != "day" else {}
        for row in filled if usual else ():
            row[role] = usual[row[role]]
    if len({row.get("experiment") for row in rows}) > MAX_EXPERIMENTS:
        raise InputError(f"{where}: has over {MAX_EXPERIMENTS:,} experiments. Split it.")


def _key(row: Cells, segments: Sequence[str]) -> tuple[Any, ...]:
    return *(row.get(role) for role in ("experiment", "variant", "metric", "time")), *(
        row.get(f"x_{n}") for n in segments
    )


def _segments(rows: Sequence[Cells], words: Sequence[str], notes: list[str]) -> list[str]:
    """A column of words is a segment if it tells apart rows that are otherwise of the same thing."""
    found: list[str] = []
    for name in words:
        levels = {row.get(f"x_{name}") for row in rows}
        splits = len({_key(row, [*found, name]) for row in rows}) > len({_key(row, found) for row in rows})
        found += [name] if splits and len(levels) <= min(MAX_LEVELS, len(rows) / 2) else []
    if unused := [name for name in words if name not in found]:
        notes.append(f"These columns are not used: {listing(unused)}.")
    return found


def _without_repeats(
    rows: Sequence[Cells], segments: Sequence[str], layout: Layout, where: str
) -> tuple[list[Cells], int]:
    """Undated rows of sums may be many for a variant. Any other row must be the only one of its kind."""
    if not rows[0].keys() & {"day", "metric"} and not layout.statistics and "lines" not in rows[0]:
        distinct = {tuple(row.items()): row for row in rows}
        is_pasted_twice = len({_key(row, segments) for row in rows}) == len(distinct)
        return ([*distinct.values()], len(rows) - len(distinct)) if is_pasted_twice else ([*rows], 0)
    unique: dict[tuple[Any, ...], Cells] = {}
    repeats, used = (
        0,
        [layout.people, layout.shown, *layout.sums, *(n for own in layout.statistics.values() for n in own.values())],
    )
    for row in rows:
        first = unique.setdefault(_key(row, segments), row)
        if any(first.get(f"x_{name}") != row.get(f"x_{name}") for name in used):
            raise InputError(
                f"{where}: two rows give different totals for {listing(filter(None, _key(row, segments)))}. Keep one,"
                " or add the column that tells them apart."
            )
        repeats += row.get("lines", 1) * (first is not row)
    return [*unique.values()], repeats


def _stated(row: Cells, layout: Layout, where: str) -> Iterator[tuple[str, Stated]]:
    users = row.get(f"x_{layout.people or layout.shown}") or 0
    for name, columns in layout.statistics.items():
        own = {kind: row.get(f"x_{column}") for kind, column in columns.items()}
        mean = (
            own.get("mean") if "mean" in own or row.get(f"x_{name}") is None or not users else row[f"x_{name}"] / users
        )
        spreads = own.get("variance"), own.get("sd"), own.get("error")
        if any((value or 0) < 0 for value in spreads):
            raise InputError(f"{where}: a spread of {name or row.get('metric') or 'the mean'} is negative. Correct it.")
        variances = [
            spreads[0],
            *(None if sd is None else sd**2 * n for sd, n in zip(spreads[1:], (1, users), strict=True)),
        ]
        if mean is not None:
            metric = plain_name(row.get("metric") or "")
            metric = f"metric_{metric}" if metric.isdigit() else metric
            yield (
                name or metric or "value",
                Stated(users, mean, next((own for own in variances if own is not None), None)),
            )


def _merged(
    rows: Sequence[Cells], segments: Sequence[str], layout: Layout, where: str, aside: Counter[str]
) -> list[TotalsRow]:
    """A long table's metrics come together in one row. Rows of one day stay apart, in their order of time."""
    merged: dict[object, TotalsRow] = {}
    for place, row in enumerate(sorted(rows, key=lambda own: (own.get("day") or 0, own.get("elapsed") or 0))):
        sums: Cells = {name: row.get(f"x_{name}") for name in (layout.people, layout.shown, *layout.sums) if name}
        base, lines = sums[layout.people or layout.shown or ""], row.get("lines", 1)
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
        if base is None or base < 0 or not math.isfinite(base):
            raise InputError(
                f"{where}: {layout.people or layout.shown} is empty or negative for"
                f" {listing(filter(None, _key(row, segments)))}. Correct it."
            )
        if not base:
            aside["nobody counted"] += lines
            continue
        levels = tuple(str(row.get(f"x_{name}") or NO_LEVEL) for name in segments)
        if "metric" in row and not layout.statistics:
            raise InputError(f"{where}: a table with a metric column needs users, mean, and sd or variance. Add them.")
        key = (row.get("experiment"), row["variant"], row.get("time"), levels) if "metric" in row else place
        own = merged.setdefault(
            key, TotalsRow(row.get("experiment") or "experiment", row["variant"], row.get("day"), levels, lines=0)
        )
        own.stated |= dict(_stated(row, layout, where))
        for name in (name for name in sums if sums[name] is not None and name not in layout.statistics):
            own.sums[name] = max(float(sums[name]), own.sums.get(name, -math.inf))
        own.lines += lines
    return [*merged.values()]


def _is_cumulative(table: TotalsTable, config: Config, notes: list[str]) -> bool:
    """Running totals read as days would count each user many times, so counts that only rise need the setting."""
    series: dict[object, list[float]] = defaultdict(list)
    for row in (row for row in table.rows if row.day is not None):
        series[row.experiment, row.variant, row.segment].append(row.sums[table.people or table.shown or ""])
    several = [own for own in series.values() if own[1:]]
    steps = [b >= a for own in several for a, b in itertools.pairwise(own)]
    rising = is_rising(several)
    if config.input.cumulative and steps and sum(steps) < 0.9 * len(steps):
        raise InputError(
            f"{table.where}: its counts fall from day to day, so they are no running totals. Remove input.cumulative."
        )
    if config.input.cumulative is None and rising and table.dated:
        raise InputError(
            f"{table.where}: its counts only rise, so they may be running totals. If they are, add"
            f" {setting('input.cumulative', 'true')}; if each row is one day, add"
            f" {setting('input.cumulative', 'false')}."
        )
    if config.input.cumulative is None and rising:
        notes.append("The counts rise with the time since the start, so they are read as running totals.")
    return bool(several) and (rising if config.input.cumulative is None else config.input.cumulative)
