"""The sections on how plays begin, and on the creators whose items are shown."""

from abkit.report import wording as say
from abkit.report.content import Content, Table
from abkit.results.analysis import START, Analysis, Experiment

SHARED_CREATORS = "All variants share the same creators, who may change what they make, so a full rollout may differ."


def starts(analysis: Analysis, experiment: Experiment) -> Content:
    tables = []
    for variant in dict.fromkeys(each.variant for each in experiment.breakdowns if each.name == START):
        rows = [["metric", "plays", experiment.control, variant, "lift", "interval", "reading"]]
        for breakdown in experiment.breakdowns:
            if (breakdown.name, breakdown.variant) != (START, variant):
                continue
            metric = experiment.definition(breakdown.metric)
            rows += [
                [
                    metric.label,
                    level.level,
                    *(say.value(value, metric.unit) for value in (level.control_value, level.value)),
                    say.lift(level.lift),
                    say.lifts(level.lift_interval),
                    say.tone(level, metric.good, analysis.alpha, experiment.is_judged(variant)),
                ]
                for level in breakdown.levels
            ]
        tables.append(
            Table(rows, f"Plays that a click began, and automatic ones, in {variant}. Values are unadjusted.")
        )
    return Content(tables=tables)


def creators(analysis: Analysis, experiment: Experiment) -> Content:
    tables = []
    for variant in dict.fromkeys(band.variant for band in experiment.creators):
        rows = [
            [
                band.band,
                *(say.value(value, "rate") for value in (band.control_value, band.value)),
                say.lift(band.lift),
                say.lifts(band.lift_interval),
                _fate(say.tone(band, "up", analysis.alpha, experiment.is_judged(variant))),
            ]
            for band in experiment.creators
            if band.variant == variant
        ]
        header = ["creators by size", experiment.control, variant, "lift", "interval", "reading"]
        tables.append(Table([header, *rows], f"Who gains and loses in {variant}: the share of impressions."))
    return Content(tables=tables, notes=[SHARED_CREATORS] if tables else [])


def _fate(tone: str) -> str:
    return {"better": "gain", "worse": "lose"}.get(tone, tone)
