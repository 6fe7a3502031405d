"""Markdown: the whole report, and a weekly digest to paste into chat."""

import re
from collections.abc import Sequence

from abkit.report import wording as say
from abkit.report.changes import changes
from abkit.report.scorecard import ordered, scorecard
from abkit.results.analysis import Analysis, Experiment


def escape(text: str) -> str:
    """Keep text from becoming markup, a link or a mention."""
    plain = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", " ".join(text.split()))
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in rows]
    return ["", lines[0], "|" + "---|" * len(rows[0]), *lines[1:], ""]


def _findings(experiment: Experiment) -> list[str]:
    lines = [
        f"- **{escape(d.label)}**, {escape(d.variant)}: {escape(f'{d.reason} {d.further_step}')}"
        for d in experiment.decisions
    ]
    lines += [f"- Check, {c.status}: {escape(c.message)}" for c in experiment.checks if c.status != "pass"]
    return lines + [
        f"- Offline and online, {escape(a.variant)}: {a.verdict}. {escape(a.reason)}" for a in experiment.alignment
    ]


def _not_analysed(analysis: Analysis) -> list[str]:
    return [f"\n**{escape(entry.name)}**\n- **Invalid**: {escape(entry.reason)}\n" for entry in analysis.not_analysed]


def analysis_markdown(analysis: Analysis) -> str:
    lines = []
    for experiment in analysis.experiments:
        lines += [f"# {escape(experiment.name)}", "", *_findings(experiment), ""]
        lines.append(f"Decided by the {experiment.method}. In rows with \\*, CUPED adjusts all but the sums.")
        for variant in (decision.variant for decision in experiment.decisions):
            header, *rows = scorecard(analysis, experiment, variant)
            sums = [
                [
                    f"{say.total(side.numerator)} / {say.total(side.denominator)}"
                    for side in (row.control_totals, row.totals)
                ]
                for _, row in ordered(experiment, variant)
            ]
            lines += _table(
                [[*header, "control's sums", "variant's sums"], *(a + b for a, b in zip(rows, sums, strict=True))]
            )
            offline = [
                [
                    r.name,
                    say.number(r.control_value, 4),
                    say.number(r.value, 4),
                    say.lift(r.lift),
                    say.p_value(r.p_value),
                ]
                for r in experiment.offline
                if r.variant == variant
            ]
            lines += _table([["offline metric", experiment.control, variant, "lift", "p"], *offline]) if offline else []
        lines += [f"- Left out: {escape(name)}. {escape(reason)}" for name, reason in experiment.left_out.items()]
        lines += [*(f"- {escape(notice)}" for notice in experiment.notices), ""]
    lines += _not_analysed(analysis)
    return "\n".join(
        [*lines, f"{analysis.rows.read:,} rows read. abkit {escape(analysis.version)}: {escape(analysis.command)}\n"]
    )


def digest(week: str, analysis: Analysis, week_before: Analysis | None) -> str:
    lines = [f"**Experiments, {week}**", *(f"\n{escape(revision.note)}" for revision in analysis.revisions[-1:])]
    for experiment in analysis.experiments:
        lines += ["", f"**{escape(experiment.name)}** ({'running' if experiment.running else 'ended'})"]
        lines += [
            *_findings(experiment),
            f"- Since the week before: {escape(' '.join(changes(experiment, week_before)))}",
        ]
    return "\n".join(lines + _not_analysed(analysis)) + "\n"
