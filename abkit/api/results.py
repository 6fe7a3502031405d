"""The public result of an analysis."""

import html
import os
from pathlib import Path
from typing import TYPE_CHECKING

from abkit.errors import InputError, suggestion
from abkit.output import write_files
from abkit.results.analysis import Analysis, to_json

if TYPE_CHECKING:
    import pandas as pd

Target = str | os.PathLike[str] | None


class Result:
    """What `abkit.analyze` returns. Each `to_` method for text returns it, and also writes it if given a path."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def to_json(self, path: Target = None) -> str:
        return _saved(to_json(self._analysis), path)

    def to_html(self, path: Target = None) -> str:
        from abkit.report.pages import analysis_page

        return _saved(analysis_page(self._analysis), path)

    def to_markdown(self, path: Target = None) -> str:
        from abkit.report.markdown import analysis_markdown

        return _saved(analysis_markdown(self._analysis), path)

    def to_frame(self, table: str = "metrics") -> "pd.DataFrame":
        """One row per experiment, metric and treatment; or the "segments", "breakdowns", "days" or "impact"."""
        import pandas as pd

        from abkit.report.tables import TABLES, table_rows
        from abkit.report.tidy import COLUMNS, tidy_rows

        if table == "metrics":
            return pd.DataFrame(tidy_rows(self._analysis), columns=COLUMNS)
        if table not in TABLES:
            raise InputError(f"There is no table '{table}'. {suggestion(table, ['metrics', *TABLES])}")
        header, *rows = table_rows(self._analysis, table)
        return pd.DataFrame(rows, columns=header)

    def __repr__(self) -> str:
        from abkit.report.terminal import analysis_text

        return analysis_text(self._analysis)

    def _repr_html_(self) -> str:
        """The report in a frame of its own, so that its styles stay out of the notebook."""
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="abkit report" sandbox style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'


def _saved(text: str, path: Target) -> str:
    if path is not None:
        write_files({Path(path): text})
    return text
