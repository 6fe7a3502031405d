"""Markdown: the whole report."""

import re
from collections.abc import Sequence

from abkit.report.content import Content
from abkit.report.overview import detailed, overview, overview_notes
from abkit.report.paths import without_paths
from abkit.report.questions import questions_text
from abkit.report.record import facts, planned_text
from abkit.report.sections import sections
from abkit.results.analysis import Analysis


def escape(text: str) -> str:
    """Keep text from becoming markup, a link or a mention."""
    plain = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", " ".join(text.split()))
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in rows]
    return ["", lines[0], "|" + "---|" * len(rows[0]), *lines[1:], ""]


def _findings(content: Content) -> list[str]:
    return [
        f"- **{escape(finding.label)}**, {escape(finding.subject)}: {escape(f'{finding.text} {finding.next_step}')}"
        for finding in content.findings
    ]


def _not_analysed(analysis: Analysis) -> list[str]:
    return [f"\n**{escape(entry.name)}**\n- **Invalid**: {escape(entry.reason)}\n" for entry in analysis.not_analysed]


def _planned(analysis: Analysis) -> list[str]:
    lines = []
    for name in analysis.planned:
        about = analysis.record(name)
        lines += [f"# {escape(name)}", "", *(f"- {escape(text)}" for text in [planned_text(about), *facts(about)]), ""]
    return lines


def _questions(analysis: Analysis) -> list[str]:
    if not (lines := questions_text(analysis)):
        return []
    # An indented block is shown as it is written, whatever it holds.
    return ["# Open questions", "", *(f"    {' '.join(line.splitlines())}" for line in lines[1:]), ""]


def _meanings(analysis: Analysis) -> list[str]:
    rows = [(choice.subject, choice.value, choice.basis, choice.setting) for choice in analysis.choices]
    table = _table([("Subject", "Choice", "Basis", "Setting"), *rows]) if rows else [""]
    notes = [f"- {escape(note)}" for note in analysis.mappings]
    return ["# What the data was taken to mean", *table, *notes, ""] if rows or notes else []


def analysis_markdown(analysis: Analysis) -> str:
    analysis = without_paths(analysis)
    lines = []
    if rows := overview(analysis):
        lines += ["# Experiments", *_table(rows), *map(escape, overview_notes(analysis))]
    for experiment in detailed(analysis):
        lines += [f"# {escape(experiment.name)}", ""]
        for section, content in sections(analysis, experiment):
            if content:
                lines += [f"## {section.title}", "", *_findings(content)]
                for table in content.tables:
                    if table.title:
                        lines.append(f"**{escape(table.title)}**")
                    lines += _table(table.rows)
                lines += [*(f"- {escape(note)}" for note in content.notes), ""]
    lines += _not_analysed(analysis) + _planned(analysis) + _questions(analysis) + _meanings(analysis)
    return "\n".join(
        [*lines, f"{analysis.rows.read:,} rows read. abkit {escape(analysis.version)}: {escape(analysis.command)}\n"]
    )
