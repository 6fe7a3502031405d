"""The HTML pages. Each is one file, with no script and no request."""

import json
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from abkit.report import history, wording
from abkit.report.changes import changes
from abkit.report.charts import ticks
from abkit.report.figures import experiment_figures, scatter
from abkit.report.overview import detailed, overview, overview_notes
from abkit.report.scorecard import best_first, ordered
from abkit.report.sections import sections
from abkit.results.analysis import Analysis, Effect
from abkit.results.findings import Agreement, Meta

# One very uncertain metric must not squeeze all the other bars.
WIDEST_AXIS = 1.0


def axis_limit(effects: Iterable[Effect]) -> float:
    """The lift at each end of a shared axis."""
    reach = sorted(max(map(abs, e.lift_interval or (e.lift,))) for e in effects if e.lift is not None) or [0.1]
    return min(ticks(0, reach[int(0.75 * len(reach))] or 0.1)[-1], WIDEST_AXIS)


def place(lift: float, limit: float) -> float:
    return round(50 + 50 * min(max(lift / limit, -1), 1), 1)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("abkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (
        sections,
        best_first,
        ordered,
        changes,
        experiment_figures,
        scatter,
        axis_limit,
        place,
        detailed,
        overview,
        overview_notes,
    )
    environment.globals.update(
        {helper.__name__: helper for helper in helpers}, say=wording, history=history, dumps=json.dumps
    )
    return environment


def analysis_page(analysis: Analysis) -> str:
    return _templates().get_template("analysis.html").render(analysis=analysis)


def agreement_page(agreement: Agreement) -> str:
    return _templates().get_template("agreement.html").render(agreement=agreement)


def meta_page(meta: Meta) -> str:
    return _templates().get_template("meta.html").render(meta=meta)


def index_page(weeks: dict[str, Analysis]) -> str:
    rows = [
        (week, found, before) for (week, found), before in zip(weeks.items(), [None, *weeks.values()], strict=False)
    ]
    return _templates().get_template("index.html").render(weeks=rows[::-1])
