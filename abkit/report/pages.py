"""The HTML pages. Each is one file that makes no request, but for that of `abkit explore`, which asks its server."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec.structs import replace

from abkit.report import (
    answers,
    cells,
    figures,
    history,
    overview,
    questions,
    scorecard,
    scripts,
    slices,
    weeks,
    wording,
)
from abkit.report.paths import without_paths
from abkit.report.sections import sections
from abkit.report.tidy import to_csv
from abkit.results.analysis import Analysis, SliceResult
from abkit.results.findings import Agreement, Meta, Pair

DOWNLOADS = ("scorecard", "days", "weeks", "segments", "breakdowns")


@dataclass(frozen=True)
class Place:
    """Where a page stands in a weekly history."""

    week: str
    links: Mapping[str, str]
    course: weeks.Course | None = None


def _data(value: Any) -> Markup:
    """JSON for an attribute in single quotes."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return Markup(text.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;"))


def _downloads(analysis: Analysis) -> dict[str, str]:
    """Those that have a row below their header."""
    names = DOWNLOADS if overview.detailed(analysis) else ("scorecard",)
    texts = {name: to_csv(analysis, name) for name in names}
    return {
        name: "data:text/csv;base64," + base64.b64encode(text.encode()).decode()
        for name, text in texts.items()
        if text.count("\n") > 1
    }


def _line(pair: Pair) -> list[dict[str, float]]:
    return [
        {"x": point.offline_lift, "y": point.online_lift, "low": point.interval[0], "high": point.interval[1]}
        for point in pair.line[::2]
    ]


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("abkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    modules = answers, cells, figures, history, overview, questions, scorecard, slices, weeks
    environment.globals.update({module.__name__.rpartition(".")[2]: module for module in modules})
    environment.globals.update(say=wording, sections=sections, dumps=json.dumps, downloads=_downloads, line_of=_line)
    environment.filters.update(unbroken=cells.unbroken, pastable=cells.pastable, data=_data)
    environment.tests["numeric"] = cells.is_number
    return environment


def _page(template: str, title: str, **values: Any) -> str:
    body = Markup(_templates().get_template(template).render(**values))
    code = [scripts.page_script()]
    if '<div class="chart"' in body:
        code.insert(0, scripts.chart_library())
    return _framed(title, body, code)


def _framed(title: str, body: Markup, code: list[str], served: bool = False) -> str:
    allowed = Markup(" ".join(map(scripts.allowance, code)))
    frame = _templates().get_template("page.html")
    return frame.render(title=title, body=body, scripts=code, allowed=allowed, served=served)


def analysis_page(analysis: Analysis, place: Place | None = None) -> str:
    names = ", ".join(experiment.name for experiment in analysis.experiments)
    title = f"{place.week}: {names}" if place else names
    return _page("analysis.html", title, analysis=without_paths(analysis), place=place)


def slice_page(result: SliceResult) -> str:
    return _page("slice.html", f"{result.experiment}: {slices.question_text(result.question)}", result=result)


def explore_page(title: str, whole: bool, **values: Any) -> str:
    """The `whole` page, or just the part that changes with the question."""
    body = Markup(_templates().get_template("explore.html").render(**values))
    code = [scripts.chart_library(), scripts.page_script(), scripts.page_script("explore.js")]
    return _framed(title, body, code, served=True) if whole else str(body)


def agreement_page(agreement: Agreement) -> str:
    return _page("agreement.html", "Offline against online", agreement=agreement)


def meta_page(meta: Meta) -> str:
    return _page("meta.html", "Past experiments", meta=meta)


def week_page(week: str, analysis: Analysis, names: Sequence[str]) -> str:
    """`names` are those of all the weeks, in order."""
    at = names.index(week)
    links = {"All experiments": "../index.html"}
    for title, place in (("Week before", at - 1), ("Week after", at + 1)):
        if 0 <= place < len(names):
            links[f"{title}: {names[place]}"] = f"../{names[place]}/report.html"
    return analysis_page(analysis, Place(week, links))


def experiment_page(course: weeks.Course, analysis: Analysis) -> str:
    """`analysis` is that of the course's last week."""
    links = {"All experiments": "../index.html", f"All of {course.week}": f"../{course.week}/report.html"}
    revisions = [
        replace(revision, changes=changes)
        for revision in analysis.revisions
        if (changes := [change for change in revision.changes if change.experiment == course.latest.name])
    ]
    alone = replace(analysis, experiments=[course.latest], not_analysed=[], revisions=revisions)
    return analysis_page(alone, Place(course.week, links, course))


def index_page(all_weeks: Mapping[str, Analysis], today: date) -> str:
    """Of results that are already `without_paths`."""
    return _page("index.html", "Experiments, week by week", all_weeks=all_weeks, board=weeks.board(all_weeks, today))
