"""The functions for follow-up questions, and logs that stay open between them."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from abkit.cli.slices import announcing
from abkit.commands.analysing import Request
from abkit.commands.guarding import guarding
from abkit.commands.inputs import ConfigSource, with_primary
from abkit.commands.opened import OpenLogs
from abkit.commands.results import Findings
from abkit.commands.slicer import follow_up
from abkit.commands.users import check_place, list_users, write_users
from abkit.commands.workspace import Runtime
from abkit.config.settings import FollowUp

if TYPE_CHECKING:
    import pandas as pd

Place = str | os.PathLike[str]
Names = str | Sequence[str]


class Logs:
    """What `abkit.open_logs` returns. It holds the rows until `close`, the end of a `with`, or that of the program."""

    def __init__(
        self, logs: Any, config: ConfigSource, request: Request, runtime: Runtime, question: FollowUp | None = None
    ) -> None:
        with guarding(logs, config, [(runtime.db, "database")]) as self._guard:
            self._opened = OpenLogs(logs, config, request, runtime, question=question)

    @property
    def experiments(self) -> list[str]:
        return self._opened.experiments

    def slice(
        self,
        where: Names | None = None,
        *,
        by: Names = (),
        from_: str | date | None = None,
        to: str | date | None = None,
        after_days: int = 0,
        metric: Names = (),
        experiment: str | None = None,
    ) -> Findings:
        """The options of `abkit slice`. `where`, `by` and `metric` each take one text or a list."""
        question = follow_up(experiment, where, by, from_, to, after_days, metric)
        return Findings(self._opened.slicer(experiment).ask(question), self._guard)

    def users(self, out: Place | None = None, *, experiment: str | None = None) -> "pd.DataFrame | None":
        """A row for each participant, with their id: as a frame, or written to a .csv or .parquet file."""
        if out is None:
            query = list_users(self._opened, experiment)
            return self._opened.space.engine.reader.connection.execute(query).df()
        self._guard.check([(out, "users")])
        check_place(Path(out), self._opened.inputs.folders)
        write_users(self._opened, experiment, Path(out))
        return None

    def explore(self, *, port: int = 0, open: bool = True) -> None:
        """Serve the page of `abkit explore` until you interrupt it."""
        from abkit.serving.server import listening, serve

        with listening(port) as listener:
            serve(self._opened, listener, announcing(open))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(
    logs: Any,
    question: FollowUp | None,
    *,
    config: ConfigSource = None,
    experiment: str | None = None,
    control: str | None = None,
    until: str | date | None = None,
    db: Place | None = None,
    engine: str = "duckdb",
    memory_limit: str | None = None,
    master: str | None = None,
    primary: str | None = None,
) -> Logs:
    request = Request(experiment, None if control is None else str(control), None if until is None else str(until))
    runtime = Runtime(engine, Path(db) if db else None, memory_limit, master)
    return Logs(logs, with_primary(config, primary), request, runtime, question)


def open_logs(logs: Any, **options: Any) -> Logs:
    """Read and measure logs once, to ask many questions of them. It takes what `abkit.analyze` takes."""
    return _open(logs, None, **options)


def slice(
    logs: Any,
    where: Names | None = None,
    *,
    by: Names = (),
    from_: str | date | None = None,
    to: str | date | None = None,
    after_days: int = 0,
    metric: Names = (),
    **options: Any,
) -> Findings:
    """One follow-up question. The other `options` are those of `abkit.analyze`."""
    with _open(logs, follow_up(None, where, by, from_, to, after_days, metric), **options) as opened:
        return opened.slice(where, by=by, from_=from_, to=to, after_days=after_days, metric=metric)


def users(logs: Any, out: Place | None = None, **options: Any) -> "pd.DataFrame | None":
    """A row for each participant, with their id: as a frame, or written to `out`."""
    with open_logs(logs, **options) as opened:
        return opened.users(out)


def explore(logs: Any, *, port: int = 0, open: bool = True, **options: Any) -> None:
    """Serve the page of `abkit explore` until you interrupt it."""
    with open_logs(logs, **options) as opened:
        opened.explore(port=port, open=open)
