"""`abkit counterfactual` and `abkit interleaving`: questions about one stream of impressions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abkit.analysis.checks.logging import judge_file, judge_repeats
from abkit.clock import NEVER
from abkit.commands.inputs import ConfigSource, find_config, gather
from abkit.commands.workspace import Purpose, Runtime, Workspace, open_logs
from abkit.engine.duck import DuckEngine
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.events.duplicates import count_identical
from abkit.events.ledger import Account, account
from abkit.events.prepare import Log
from abkit.events.quality import Scope, count_rows, worst_file
from abkit.metrics.builtin import linked_events
from abkit.offline.counterfactual import estimate_policy
from abkit.offline.interleaving import compare_teams
from abkit.progress import progress
from abkit.quoting import identifier
from abkit.results.findings import Counterfactual, Interleaving
from abkit.schema.strict import Options


def refuse_unlinked(log: Log) -> None:
    if "click" not in linked_events(log.filled):
        asked = "".join(f" {question}" for question in log.questions if question.holds)
        raise InputError(
            f"{log.where}: needs impressions and clicks that share an item or impression id, or a 0/1 click column."
            + asked
        )


@contextmanager
def _impressions(logs: object, source: ConfigSource, skip: list[Path]) -> Iterator[tuple[Workspace, Account]]:
    inputs = gather(logs)
    with (
        progress(3) as step,
        open_logs(
            inputs, find_config(source, inputs.paths), Runtime(), step, Purpose(skip=skip, variants="ignored")
        ) as space,
    ):
        refuse_unlinked(space.log)
        step("Building the views")
        windows = space.build().timeline.windows
        tie_break = ", ".join(f"shown.{identifier(name)}" for name in ("slot", *space.log.extras))
        space.engine.table("impression_outcomes", query_sql("attribution/impression_outcomes", tie_break=tie_break))
        yield space, account(space.engine, space.log, None, False, windows, False)


def log_warnings(space: Workspace, books: Account) -> tuple[list[str], bool]:
    """With whether the log is sound: it has no open question, and no check fails."""
    alone = ["Each row is treated as its own user."] if space.log.row_units else []
    worst = worst_file(count_rows(space.engine, space.log), Scope(), books.problems)
    checks = (
        judge_file(worst),
        judge_repeats(*count_identical(space.engine, space.log.columns, not space.log.row_units, {None: NEVER})),
    )
    cells = [
        f"{problem.file}: {problem.reason} ({problem.rows:,})." for problem in books.problems if space.log.bad_cells
    ]
    questions = space.log.questions
    warnings = [*alone, *cells, *map(str, questions), *(check.message for check in checks if check.status != "pass")]
    return warnings, all(check.status != "fail" for check in checks) and not any(asked.holds for asked in questions)


def counterfactual(logs: object, source: ConfigSource, policy: str | None, clip: float) -> Counterfactual:
    with _impressions(logs, source, [Path(policy)] if policy else []) as (space, books):
        assert isinstance(space.engine, DuckEngine)
        options = Options(space.config.input.encoding, space.config.input.decimal)
        alpha = space.config.statistics.alpha
        estimate = estimate_policy(space.engine, space.log, books.ledger, policy, clip, alpha, options)
        estimate.warnings.extend(log_warnings(space, books)[0])
        return estimate


def interleaving(logs: object, source: ConfigSource, control: str | None) -> Interleaving:
    with _impressions(logs, source, []) as (space, books):
        comparison = compare_teams(space.engine, space.log, books.ledger, control, space.config.statistics.alpha)
        comparison.warnings.extend(log_warnings(space, books)[0])
        return comparison
