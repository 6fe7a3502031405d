"""The results that the Python API returns."""

import html
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_origin

import msgspec

from abkit.commands.overwrites import Guard
from abkit.errors import InputError, check_format, listing, suggestion
from abkit.output import write_files
from abkit.report.recognise import Kind
from abkit.results.analysis import (
    FORMAT,
    Analysis,
    Data,
    Experiment,
    OfflineResult,
    SliceResult,
    read_analysis,
    to_json,
    without_empty_parts,
)
from abkit.results.findings import Agreement, Calibration, Counterfactual, Interleaving, Meta, Plan, ReplayResult

if TYPE_CHECKING:
    import pandas as pd

Target = str | os.PathLike[str] | None
NO_INPUTS = Guard()
# For each kind of result but an analysis, a key that no later one has.
KINDS: dict[str, type[Data]] = {
    "exploratory": SliceResult,
    "examination": ReplayResult,
    "conventions": OfflineResult,
    "pairs": Agreement,
    "effects": Meta,
    "estimates": Counterfactual,
    "preference": Interleaving,
    "baseline": Plan,
    "splits": Calibration,
}


class Result:
    """What `abkit.analyze` returns. A `to_` method that is given a path also writes its text there."""

    def __init__(self, analysis: Analysis, guard: Guard = NO_INPUTS) -> None:
        self._analysis = analysis
        self._guard = guard

    @property
    def experiments(self) -> list[Experiment]:
        """Frozen objects, whose attributes are the JSON's keys: `decisions`, `metrics`, `checks`, `segments`, ..."""
        return [*self._analysis.experiments]

    def experiment(self, name: str | None = None) -> Experiment:
        """The only one, or the one of this name."""
        known = {experiment.name: experiment for experiment in self._analysis.experiments}
        if name is None and len(known) == 1:
            return self._analysis.experiments[0]
        if name not in known:
            raise InputError(f"Name one of the experiments: {listing(known)}.")
        return known[name]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .json, .html, .md, .csv or .xlsx file."""
        from abkit.report.exports import render, report_kind

        target = Path(path)
        if target.suffix.lower() == ".json":
            self.to_json(target)
        else:
            self._guard.check([(target, report_kind(target))])
            write_files({target: render(self._analysis, target)})

    def to_json(self, path: Target = None) -> str:
        return _saved(to_json(self._analysis), path, "analysis", self._guard)

    def to_html(self, path: Target = None) -> str:
        from abkit.report.pages import analysis_page

        return _saved(analysis_page(self._analysis), path, "page", self._guard)

    def to_markdown(self, path: Target = None) -> str:
        from abkit.report.markdown import analysis_markdown

        return _saved(analysis_markdown(self._analysis), path, "markdown", self._guard)

    def to_frame(self, table: str = "metrics") -> "pd.DataFrame":
        """One row per experiment, metric and treatment. "scorecard" has the verdict's own estimates; the other tables
        are "decisions", "checks", "segments", "breakdowns", "days", "weeks" and "impact"."""
        import pandas as pd

        from abkit.report.tables import TABLES, table_rows
        from abkit.report.tidy import COLUMNS, tidy_rows

        if table == "metrics":
            return pd.DataFrame(tidy_rows(self._analysis), columns=COLUMNS)
        if table not in TABLES:
            raise InputError(f"There is no table '{table}'. {suggestion(table, ['metrics', *TABLES])}")
        header, *rows = table_rows(self._analysis, table)
        return pd.DataFrame(rows, columns=header)

    def to_text(self, *, verbose: bool = False) -> str:
        """What the command prints."""
        from abkit.report.terminal import analysis_text

        return analysis_text(self._analysis, verbose=verbose)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return _framed(self.to_html())


class Findings:
    """What the other functions return. Its attributes are the keys of its JSON."""

    def __init__(self, data: Data, guard: Guard = NO_INPUTS) -> None:
        self._data = data
        self._guard = guard

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._data, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._data.__struct_fields__]

    def to_json(self, path: Target = None) -> str:
        return _saved(to_json(self._data), path, "findings", self._guard)

    def to_html(self, path: Target = None) -> str:
        """The page of `abkit.agreement`, `abkit.meta`, offline metrics or a slice, and for the others their text."""
        from abkit.report.pages import agreement_page, meta_page, offline_page, slice_page

        if isinstance(self._data, Agreement):
            page = agreement_page(self._data)
        elif isinstance(self._data, Meta):
            page = meta_page(self._data)
        elif isinstance(self._data, SliceResult):
            page = slice_page(self._data)
        elif isinstance(self._data, OfflineResult):
            page = offline_page(self._data)
        else:
            page = f"<pre>{html.escape(repr(self))}</pre>"
        return _saved(page, path, "page", self._guard)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .json or .html file."""
        writers = {".json": self.to_json, ".html": self.to_html}
        if (suffix := Path(path).suffix.lower()) not in writers:
            raise InputError(f"{path}: cannot write this format. End the name in .json or .html.")
        writers[suffix](path)

    def to_frame(self, table: str | None = None) -> "pd.DataFrame":
        """The list that has this key, or else the first. A result with no list of objects is one row.

        For a slice, it is by default the table that `abkit slice --out` writes.
        """
        import pandas as pd

        if isinstance(self._data, SliceResult) and not table:
            from abkit.report.slices import slice_rows

            header, *rows = slice_rows(self._data)
            return pd.DataFrame(rows, columns=header)
        plain = msgspec.to_builtins(self._data)
        fields = msgspec.structs.fields(self._data)
        lists = [field for field in fields if get_origin(field.type) is list]
        tables = [field.name for field in lists if get_args(field.type) not in ((str,), (float,))]
        if table and table not in tables:
            raise InputError(f"There is no table '{table}'. {suggestion(table, tables)}")
        return pd.DataFrame(plain[table or tables[0]] if tables else [plain])

    def __repr__(self) -> str:
        from abkit.report.terminal import findings_text

        return findings_text(self._data)


@dataclass(frozen=True)
class Weekly:
    """What a weekly run changed, and what is wrong in the latest week. `results` has each week's JSON file.

    `groups` has the names of the experiments that are "to_decide", "broken", "running", "planned" and "finished".
    """

    changes: list[str]
    troubles: list[str]
    results: dict[str, Path]
    groups: dict[str, list[str]]


def load(path: str | os.PathLike[str]) -> "Result | Findings":
    """Open a result that any command or function saved as JSON."""
    guard = Guard(folders=[Path(path).absolute()])
    with suppress(OSError, UnicodeError, msgspec.DecodeError, RecursionError):
        plain = msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=dict[str, Any])
        check_format(Path(path), plain.get("format", FORMAT), FORMAT)
        for key, kind in KINDS.items():
            if key in plain:
                return Findings(
                    msgspec.convert(without_empty_parts(plain) if kind is SliceResult else plain, kind), guard
                )
    return Result(read_analysis(Path(path)), guard)


def _framed(page: str) -> str:
    """A page in a frame of its own, so that its styles and scripts stay out of the notebook."""
    looks = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0"'
    return f'<iframe title="abkit report" {looks} srcdoc="{html.escape(page)}"></iframe>'


def _saved(text: str, path: Target, kind: Kind, guard: Guard) -> str:
    if path is not None:
        guard.check([(path, kind)])
        write_files({Path(path): text})
    return text
