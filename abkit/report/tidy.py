"""One row per experiment, metric and variant, for frames and spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

from abkit.report.overview import detailed, overview
from abkit.report.paths import without_paths
from abkit.report.sections import sections
from abkit.report.tables import TABLES, table_rows
from abkit.results.analysis import Analysis, Effect, Experiment, MetricRow, OfflineRow

_EFFECT = (
    "difference",
    "difference_low",
    "difference_high",
    "lift",
    "lift_low",
    "lift_high",
    "p_value",
    "adjusted_p_value",
)
COLUMNS = (
    *("experiment", "kind", "name", "control", "variant", "verdict", "control_value", "value", "standard_error"),
    *_EFFECT,
    *("control_users", "control_numerator", "control_denominator", "users", "numerator", "denominator"),
    "reading_method",
    *(f"reading_{name}" for name in _EFFECT),
    *("reading_control_value", "reading_value", "label"),
)


def _effect(effect: Effect) -> list[Any]:
    spans = (effect.difference_interval or (None, None), effect.lift_interval or (None, None))
    return [effect.difference, *spans[0], effect.lift, *spans[1], effect.p_value, effect.adjusted_p_value]


def tidy_rows(analysis: Analysis, with_offline: bool = False) -> list[list[Any]]:
    table = []
    for experiment in analysis.experiments:
        verdicts = {decision.variant: decision for decision in experiment.decisions}
        rows: list[MetricRow | OfflineRow] = [*experiment.metrics, *(experiment.offline if with_offline else ())]
        for row in rows:
            kind = "online" if isinstance(row, MetricRow) else "offline"
            cells: list[Any] = [
                experiment.name,
                kind,
                row.name,
                experiment.control,
                row.variant,
                verdicts[row.variant].verdict,
            ]
            cells += [row.control_value, row.value, row.standard_error, *_effect(row)]
            if isinstance(row, MetricRow):
                for totals in (row.control_totals, row.totals):
                    cells += [totals.users, totals.numerator, totals.denominator]
                cells += [row.reading.method, *_effect(row.reading), *row.values]
            padding = [None] * (len(COLUMNS) - len(cells) - 1)
            table.append([*cells, *padding, verdicts[row.variant].label])
    return table


def as_text_cell(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def to_csv(analysis: Analysis, table: str | None = None) -> str:
    return csv_text(table_rows(analysis, table) if table else [COLUMNS, *tidy_rows(analysis, True)])


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([as_text_cell(cell) for cell in row] for row in rows)
    return "\ufeff" + out.getvalue()


def _report_rows(analysis: Analysis, experiment: Experiment) -> Iterator[list[str]]:
    """Every section as it reads in the report. The other sheets hold numbers to compute with."""
    yield [experiment.name]
    for section, content in sections(analysis, experiment):
        if content:
            yield from ([], [section.title])
            yield from (
                [finding.label, finding.subject, finding.text, finding.next_step] for finding in content.findings
            )
            for table in content.tables:
                if table.title:
                    yield [table.title]
                yield from table.rows
            yield from ([note] for note in content.notes)


def to_xlsx(analysis: Analysis) -> bytes:
    import xlsxwriter

    analysis = without_paths(analysis)
    sheets: dict[str, list[Any]] = {"metrics": [COLUMNS, *tidy_rows(analysis, True)], "decisions": [], "checks": []}
    sheets["report"] = [
        row for experiment in detailed(analysis) for row in _report_rows(analysis, experiment)
    ] or overview(analysis)
    sheets |= {name: table_rows(analysis, name) for name in TABLES}
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for place, cell in enumerate(row):
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(number, place, cell)
            sheet.freeze_panes(1, 0)
            sheet.autofit()
        # The first sheets keep their places for programs; people see the verdict's own numbers first.
        book.get_worksheet_by_name("scorecard").activate()
    return out.getvalue()
