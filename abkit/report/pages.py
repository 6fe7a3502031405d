"""The HTML pages. Each is one file that makes no request, but for that of `abkit explore`, which asks its server."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec.structs import replace

from abkit.model.labels import label_of
from abkit.report import (
    answers,
    audit,
    cells,
    digest,
    figures,
    history,
    index,
    overview,
    questions,
    rankers,
    record,
    scorecard,
    scripts,
    slices,
    variants,
    weeks,
    wording,
)
from abkit.report.board import TITLES, Board, Entry
from abkit.report.panels import layout
from abkit.report.paths import without_paths
from abkit.report.terminal import offline_notes, offline_rows
from abkit.report.tidy import to_csv
from abkit.results.analysis import Analysis, OfflineResult, SliceResult
from abkit.results.findings import Agreement, Meta

DOWNLOADS = ("scorecard", "days", "weeks", "segments", "breakdowns")
# By title, the other pages of a weekly history, as paths from its folder.
Links = Mapping[str, str]


@dataclass(frozen=True)
class Place:
    """Where a page stands in a weekly history."""

    week: str
    links: Links
    entry: Entry | None = None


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


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("abkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    modules = (
        answers,
        audit,
        cells,
        digest,
        figures,
        history,
        index,
        overview,
        questions,
        rankers,
        record,
        scorecard,
        slices,
        variants,
        weeks,
    )
    environment.globals.update({module.__name__.rpartition(".")[2]: module for module in modules})
    environment.globals.update(say=wording, layout=layout, label_of=label_of, dumps=json.dumps, downloads=_downloads)
    environment.filters.update(unbroken=cells.unbroken, pastable=cells.pastable, data=_data)
    environment.tests["numeric"] = cells.is_number
    return environment


def _page(template: str, title: str, script: str | None = None, /, **values: Any) -> str:
    body = Markup(_templates().get_template(template).render(**values))
    code = [scripts.page_script()]
    if script:
        code.append(scripts.page_script(script))
    if charts := '<div class="chart"' in body:
        code.insert(0, scripts.chart_library())
    return _framed(title, body, code, charts)


def _framed(title: str, body: Markup, code: list[str], charts: bool, served: bool = False) -> str:
    allowed = Markup(" ".join(map(scripts.allowance, code)))
    frame = _templates().get_template("page.html")
    return frame.render(title=title, body=body, scripts=code, allowed=allowed, served=served, charts=charts)


def analysis_page(analysis: Analysis, place: Place | None = None) -> str:
    names = ", ".join(experiment.name for experiment in analysis.experiments)
    title = f"{place.week}: {names}" if place else names
    return _page("analysis.html", title, analysis=without_paths(analysis), place=place)


def offline_page(result: OfflineResult) -> str:
    rows, notes = offline_rows(result), offline_notes(result)
    return _page("offline.html", "Offline metrics", result=result, rows=rows, notes=notes)


def slice_page(result: SliceResult) -> str:
    return _page("slice.html", f"{result.experiment}: {slices.question_text(result.question)}", result=result)


def explore_page(title: str, whole: bool, **values: Any) -> str:
    """The `whole` page, or just the part that changes with the question."""
    body = Markup(_templates().get_template("explore.html").render(**values))
    code = [scripts.chart_library(), scripts.page_script(), scripts.page_script("explore.js")]
    return _framed(title, body, code, charts=True, served=True) if whole else str(body)


def agreement_page(agreement: Agreement, links: Links | None = None) -> str:
    return _page("agreement.html", "Offline against online", agreement=agreement, links=links)


def meta_page(meta: Meta, links: Links | None = None) -> str:
    return _page("meta.html", "Past experiments", meta=meta, links=links)


def _from_a_folder(links: Links) -> dict[str, str]:
    return {title: f"../{target}" for title, target in links.items()}


def week_page(week: str, analysis: Analysis, links: Links) -> str:
    return analysis_page(analysis, Place(week, _from_a_folder(links)))


def experiment_page(entry: Entry, analysis: Analysis, links: Links) -> str:
    """`analysis` is that of the last week of the entry's course."""
    assert entry.course
    revisions = [
        replace(revision, changes=changes)
        for revision in analysis.revisions
        if (changes := [change for change in revision.changes if change.experiment == entry.name])
    ]
    alone = replace(analysis, experiments=[entry.course.latest], not_analysed=[], revisions=revisions)
    return analysis_page(alone, Place(entry.course.week, _from_a_folder(links), entry))


def index_page(board: Board, all_weeks: Mapping[str, Analysis], links: Links, notes: Sequence[str]) -> str:
    """Of results that are already `without_paths`."""
    values = {"board": board, "all_weeks": all_weeks, "links": links, "notes": notes, "titles": TITLES}
    return _page("index.html", "Experiments, week by week", "index.js", **values)
