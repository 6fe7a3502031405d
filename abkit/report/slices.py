"""The answer to a follow-up question, in the words and tables that every format shares."""

import itertools
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from abkit.config.settings import FollowUp
from abkit.errors import listing
from abkit.model.labels import label_of
from abkit.report import wording as say
from abkit.report.content import Content, Table
from abkit.report.scorecard import Line, line_cells, metric_note, plain_values
from abkit.results.analysis import Analysis, Experiment, Mix, SliceResult, SliceRow

EXPLORATORY = (
    "Exploratory: a slice never changes the verdict. Among many rows, some look clear by chance, so each needs more"
    " evidence (Benjamini-Hochberg). A row may be unclear even if its interval leaves out zero."
)
ADJUSTED = "* Adjusted to reduce noise, with what was known of each user at the start (CUPED), as on the scorecard."
OF_ROWS = "The variant can change what is shown, so read each rate beside its share of impressions."
SLICE_COLUMNS = (
    *("experiment", "metric", "variant", "control_users", "users", "control_value", "value"),
    *("lift", "lift_low", "lift_high", "reading", "p_value", "adjusted_p_value"),
    *("unadjusted_control_value", "unadjusted_value", "unadjusted_lift"),
    *("control_numerator", "control_denominator", "numerator", "denominator"),
    *("control_share", "share", "reason"),
)


@dataclass(frozen=True)
class Lines:
    """A table whose `first` column names its lines. The `finding` says whether they differ."""

    title: str
    first: str
    variant: str
    lines: list[Line]
    finding: str = ""


def question_text(question: FollowUp) -> str:
    parts = [
        question.where and f"where {question.where}",
        question.by and f"by {' and '.join(question.by)}",
        question.first and f"from {question.first}",
        question.last and f"to {question.last}",
        question.after_days and f"after each user's first {question.after_days} days",
    ]
    text = ", ".join(str(part) for part in parts if part) or "everyone"
    return text[0].upper() + text[1:]


def question_flags(question: FollowUp) -> str:
    given = [("experiment", question.experiment), ("where", question.where), *(("by", name) for name in question.by)]
    given += [("from", question.first), ("to", question.last), ("after-days", str(question.after_days or ""))]
    given += [("metric", name) for name in question.metrics]
    return " ".join(f"--{flag} {_shell_word(value)}" for flag, value in given if value)


def _shell_word(text: str) -> str:
    """SQL is full of single quotes, so double ones are easier to read, where they are safe."""
    return f'"{text}"' if "'" in text and not re.search(r'["$`\\!]', text) else shlex.quote(text)


def level_title(by: Mapping[str, str]) -> str:
    return ", ".join(say.level_name(column, level) for column, level in by.items())


def _tone(result: SliceResult, row: SliceRow) -> str:
    return say.tone(row.reading, result.definition(row.name).good, result.alpha, row.variant in result.judged)


def _line(result: SliceResult, row: SliceRow, link: str) -> Line:
    entry = result.definition(row.name)
    name = level_title(row.by) or entry.label
    size = f"{row.control_totals.users + row.totals.users:,} {result.unit}s" if not result.mix else ""
    note = size if row.by else metric_note(result.currency, entry)
    values = plain_values(result.currency, entry, row.values)
    marked = f"{name}*" if row.cuped else name
    return Line(marked, note, row.reason or entry.text, values, row.reading, _tone(result, row), link=link)


def tables(result: SliceResult, link_to: Callable[[SliceRow], str] = lambda _: "") -> list[Lines]:
    """One for each metric and variant or, with no levels, one for each variant; and then the shares of impressions."""
    variants = [*dict.fromkeys(row.variant for row in result.metrics)]
    columns = ", ".join(result.metrics[0].by) if result.metrics else ""
    listed = []
    if not columns:
        for variant in variants:
            lines = [_line(result, row, "") for row in result.metrics if row.variant == variant]
            listed.append(Lines(f"{variant} against {result.control}", "Metric", variant, lines))
    tests = {(test.metric, test.variant): test.adjusted_p_value for test in result.heterogeneity}
    for key, rows in itertools.groupby(result.metrics if columns else (), lambda row: (row.name, row.variant)):
        entry = result.definition(key[0])
        note = metric_note(result.currency, entry)
        title = f"{entry.label} of {key[1]}" + (f" ({note})" if note else "")
        finding = say.lifts_differ(tests[key], result.alpha) if key in tests and key[1] in result.judged else ""
        listed.append(Lines(title, columns, key[1], [_line(result, row, link_to(row)) for row in rows], finding))
    for variant, shares in itertools.groupby(result.mix, lambda share: share.variant):
        lines = [_share_line(result, share) for share in shares]
        listed.append(Lines(f"Share of the impressions of {variant}", columns or "Impressions", variant, lines))
    return listed


def _share_line(result: SliceResult, share: Mix) -> Line:
    values = tuple(say.value(value, "rate") for value in (share.control_value, share.value))
    tone = say.tone(share, "neither", result.alpha, share.variant in result.judged)
    return Line(level_title(share.by) or "In this slice", "", "", values, share, tone)


def cautions(result: SliceResult) -> list[str]:
    """What the reader must know before the numbers."""
    shifted = [level_title(share.by) for share in result.mix if say.tone(share, "neither", result.alpha) == "changed"]
    if not shifted:
        return result.notices
    which = listing(dict.fromkeys(shifted), 5) or "this slice"
    return [
        *result.notices,
        f"The variants give a different share of their impressions to {which}. A rate there compares different"
        " impressions, so its lift is not the effect on one impression.",
    ]


def notes(result: SliceResult) -> list[str]:
    """The small print."""
    sizes = {row.variant: row.totals.users for row in result.metrics[::-1]}
    said = []
    if result.metrics and not result.metrics[0].by:
        sizes = {result.control: result.metrics[0].control_totals.users} | sizes
        said.append(", ".join(f"{variant}: {size:,} {result.unit}s" for variant, size in sizes.items()) + ".")
    said += [OF_ROWS] if result.mix else []
    untested: dict[str, dict[str, None]] = {}
    for row in (row for row in result.metrics if row.reason and not row.reading.lift_interval):
        untested.setdefault(row.reason or "", {})[level_title(row.by) or result.definition(row.name).label] = None
    said += [f"No interval for {listing(names, 6)}. {reason}" for reason, names in untested.items()]
    for reason in dict.fromkeys(result.left_out.values()):
        labels = [label_of(name) for name, why in result.left_out.items() if why == reason]
        said.append(f"Left out: {listing(labels, 20)}. {reason}")
    said += [ADJUSTED] if any(row.cuped for row in result.metrics) else []
    return said if result.question.is_of_everything else [*said, EXPLORATORY]


def slice_content(result: SliceResult, heading: str = "") -> Content:
    if result.refusal:
        return Content(notes=[f"{heading}not answered. {result.refusal}"])
    listed = [
        Table(
            [
                [table.first, result.control, table.variant, "lift", "interval", "reading"],
                *map(line_cells, table.lines),
            ],
            f"{heading}{table.title}. {table.finding}".strip(),
        )
        for table in tables(result)
    ]
    return Content(tables=listed, notes=[*cautions(result), *notes(result)])


def pinned(_: Analysis, experiment: Experiment) -> Content:
    contents = [slice_content(result, f"{question_text(result.question)}: ") for result in experiment.slices]
    return Content(
        tables=[table for content in contents for table in content.tables],
        notes=[*dict.fromkeys(note for content in contents for note in content.notes)],
    )


def slice_rows(result: SliceResult) -> list[tuple[Any, ...]]:
    """The header, then a row for each metric, variant and level. The levels come last, under their columns' names."""
    by = result.metrics[0].by if result.metrics else {}
    shares = {(share.variant, *share.by.values()): (share.control_value, share.value) for share in result.mix}
    rows: list[tuple[Any, ...]] = [(*SLICE_COLUMNS, *(f"by_{name}" if name in SLICE_COLUMNS else name for name in by))]
    for row in result.metrics:
        reading, sides = row.reading, (row.control_totals, row.totals)
        rows.append(
            (
                *(result.experiment, row.name, row.variant, *(side.users for side in sides), *row.values),
                *(reading.lift, *(reading.lift_interval or (None, None)), _tone(result, row)),
                *(reading.p_value, reading.adjusted_p_value, row.control_value, row.value, row.lift),
                *(amount for side in sides for amount in (side.numerator, side.denominator)),
                *shares.get((row.variant, *row.by.values()), (None, None)),
                row.reason,
                *row.by.values(),
            )
        )
    return rows
