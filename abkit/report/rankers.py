"""What is said of rankers: a replay, how it fared in an experiment, users' offline gains, and calibration."""

from collections.abc import Sequence

from abkit.report import charts
from abkit.report import wording as say
from abkit.report.charts import Axis, Dot, Mark
from abkit.report.content import Content, Finding, Table
from abkit.report.figures import Figure
from abkit.results.analysis import REPLAY, Analysis, CalibrationBand, Experiment, GainTest, OfflineRow, ReplayCheck
from abkit.results.findings import ReplayedModel, ReplayResult

SOURCES = {
    "set": "as set",
    "random": "from the traffic in a random order",
    "scores": "from impressions with like scores",
    "rankers": "from the same items under two rankers",
}
MAX_POSITIONS = 12
ONLY_THE_ORDER = (
    "A replay judges the order of the items that were shown. A model that would also choose the items can gain here and"
    " lose online, since even a weaker second opinion improves the first model's picks."
)
ABOUT_USERS = "This speaks of the users of this experiment, and not of whether the metric predicts future experiments."


def about_the_log(rows: Sequence[OfflineRow]) -> list[str]:
    """How far to trust the offline rows that come from a log's clicks."""
    notes = []
    if any(row.from_log and not row.as_served for row in rows):
        notes.append(
            "AUC and the ranking metrics come from the log's clicks. People click what is on top, so those flatter the"
            " model that served it. Only a replay allows for that."
        )
    if any(row.name.startswith(REPLAY) for row in rows):
        notes.append(ONLY_THE_ORDER)
    if any(row.as_served for row in rows):
        notes.append(
            "Each model is scored on the impressions that it chose itself, so the values compare only roughly."
        )
    return notes


def _candidate(result: ReplayResult, candidate: ReplayedModel) -> Finding:
    if candidate.refusal:
        return Finding("Not replayed", candidate.model, candidate.refusal, "invalid")
    rows = [row for row in result.metrics if row.model == candidate.model]
    leads = [row for row in rows if row.name == result.primary]
    losses = [row for row in rows if row.lift_interval and row.lift_interval[1] < 0]
    lines = [
        f"With the same items in its order, {row.label} would change by {say.estimate(row.lift, row.lift_interval)}."
        for row in leads
    ]
    lines += [f"{row.label} would fall, by {say.share(-row.lift)}." for row in losses if row not in leads]
    lines.append(f"Its overlap with the log is {say.share(candidate.overlap)}.")
    return Finding(
        "Passes as a re-ranker" if candidate.passes else "Does not pass", candidate.model, " ".join(lines), ""
    )


def replay_content(result: ReplayResult) -> Content:
    rows = [
        [
            row.label,
            row.model,
            *(say.value(value, row.unit) for value in (row.control_value, row.value)),
            say.lift(row.lift),
            say.lifts(row.lift_interval),
        ]
        for row in result.metrics
    ]
    table = Table([["metric", "model", "logged", "replayed", "lift", "interval"], *rows])
    shares = ", ".join(f"{share:.2f}" for share in result.examination[:MAX_POSITIONS])
    more = ", ..." if result.examination[MAX_POSITIONS:] else "."
    notes = [f"Attention by position, {SOURCES[result.examination_source]}: {shares}{more}"]
    if result.candidates:
        whose = f" of {result.baseline}" if result.baseline else ""
        assumed = "It assumes that a click depends only on the item, the user and the position."
        notes += [f"The replay is of {result.impressions:,} impressions{whose}. {assumed}", ONLY_THE_ORDER]
    else:
        notes.append("There is no candidate to replay. Add --candidate FILE.")
    return Content([_candidate(result, one) for one in result.candidates], [table] if rows else [], notes)


def _agreement(experiment: Experiment, variant: str, checks: Sequence[ReplayCheck]) -> Finding:
    differing = [check for check in checks if not check.agrees]
    lead = min(differing or checks, key=lambda check: check.metric != experiment.primary)
    text = (
        f"{experiment.definition(lead.metric).label} was replayed at {say.lift(lead.replayed_lift)}, and measured at"
        f" {say.lift(lead.measured_lift)}."
    )
    if differing:
        text += " That is more than their errors explain: the variant changes more than the order of the same items,"
        text += " or users do not act as replay assumes."
        return Finding("Disagree", f"replay and experiment, {variant}", text, "disagree")
    return Finding("Agree", f"replay and experiment, {variant}", f"{text} They agree within their errors.", "agree")


def replays(_: Analysis, experiment: Experiment) -> Content:
    if not (checks := experiment.replays):
        return Content()
    variants = dict.fromkeys(check.variant for check in checks)
    findings = [_agreement(experiment, name, [one for one in checks if one.variant == name]) for name in variants]
    rows = [
        [
            experiment.definition(check.metric).label,
            check.variant,
            say.estimate(check.replayed_lift, check.replayed_interval),
            say.estimate(check.measured_lift, check.measured_interval),
            "agree" if check.agrees else "disagree",
        ]
        for check in checks
    ]
    return Content(findings, [Table([["metric", "variant", "replayed", "measured", "within their errors"], *rows])])


def _gain_finding(experiment: Experiment, test: GainTest) -> Finding:
    label = experiment.definition(test.online).label
    does = {"rises": "do better", "falls": "do worse", "unclear": "do not clearly do better"}[test.finding]
    text = f"Users who gain more in {test.offline} {does} in {label} (p {say.p_value(test.p_value)})."
    tone = {"rises": "agree", "falls": "disagree", "unclear": "unclear"}[test.finding]
    return Finding(tone.capitalize(), f"offline and online gains, {test.variant}", text, tone)


def gain_groups(_: Analysis, experiment: Experiment) -> Content:
    findings, tables, notes = [], [], []
    for test in experiment.gain_tests:
        findings.append(_gain_finding(experiment, test))
        rows = [
            [
                say.difference(group.offline_gain, "number"),
                f"{group.users:,}",
                say.lift(group.lift),
                say.lifts(group.lift_interval),
            ]
            for group in test.groups
        ]
        tables.append(Table([[f"gain in {test.offline}", "users", "online lift", "interval"], *rows]))
        assumed = "It assumes that the offline truth is from before their entry. With a timestamp there, abkit checks."
        notes += [ABOUT_USERS, *([] if test.times_known else [assumed])]
    return Content(findings, tables, notes)


def _band_rows(bands: Sequence[CalibrationBand]) -> list[list[str]]:
    rows = [
        [band.model, say.value(band.predicted, "rate"), say.value(band.observed, "rate"), f"{band.impressions:,}"]
        for band in bands
    ]
    return [["model", "predicted", "clicked", "impressions"], *rows]


def calibration(_: Analysis, experiment: Experiment) -> Content:
    return Content(tables=[Table(_band_rows(experiment.calibration))] if experiment.calibration else [])


def calibration_figure(bands: Sequence[CalibrationBand]) -> Figure:
    table = _band_rows(bands)
    dots = [
        Dot(
            band.predicted,
            band.observed,
            band.interval,
            band.model,
            f"{model}\npredicted: {predicted}\nclicked: {clicked}",
        )
        for band, (model, predicted, clicked, _) in zip(bands, table[1:], strict=True)
    ]
    models = [*dict.fromkeys(band.model for band in bands)]
    colours = {model: (charts.GREY, *charts.COLOURS)[n % (1 + len(charts.COLOURS))] for n, model in enumerate(models)}
    line = [Mark(x, x) for x in (0, max(band.predicted for band in bands))]
    axes = Axis("share", "mean score"), Axis("share", "clicked")
    caption = "A mark for each tenth of the impressions, by score. On the line, a score is the chance of a click."
    return Figure("Scores against clicks", caption, charts.scatter(dots, colours, line, axes), table)
