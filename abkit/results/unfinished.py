"""What the logs show since the last finished week. It serves alarms alone, and is no part of the history."""

from abkit.results.analysis import Analysis, Data, Experiment, NotAnalysed


class Unfinished(Data, frozen=True, kw_only=True):
    """`last_day` is that of the logs' last row. They are `late` if more days have passed since than they may lag.

    With a `fault`, the week's rows could not be analysed.
    """

    last_day: str | None = None
    late: bool = False
    fault: str = ""
    experiments: list[Experiment] = []
    not_analysed: list[NotAnalysed] = []

    @property
    def names(self) -> list[str]:
        return [*(experiment.name for experiment in self.experiments), *(entry.name for entry in self.not_analysed)]


def in_brief(analysis: Analysis) -> Unfinished:
    return Unfinished(experiments=[*map(_verdicts_alone, analysis.experiments)], not_analysed=analysis.not_analysed)


def _verdicts_alone(experiment: Experiment) -> Experiment:
    shown = experiment.leading_metrics
    return Experiment(
        name=experiment.name,
        control=experiment.control,
        variants=experiment.variants,
        metrics=[row for row in experiment.metrics if row.name in shown],
        checks=[check for check in experiment.checks if check.status == "fail"],
        decisions=experiment.decisions,
        primary=experiment.primary,
        running=experiment.running,
        first_day=experiment.first_day,
        last_day=experiment.last_day,
        definitions=[entry for entry in experiment.definitions if entry.name in shown],
        rows_by_day=experiment.rows_by_day,
        doubts=[doubt for doubt in experiment.doubts if doubt.matters],
    )
