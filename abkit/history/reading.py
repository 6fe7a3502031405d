"""Read past experiments from result JSON files and from tables. Nothing here writes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

from abkit.clock import DAY
from abkit.config.settings import UNNAMED, Input
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, listing
from abkit.history.lifts import Arm, History
from abkit.history.model_tables import add_model_table
from abkit.history.sheets import add_sheet, kind_of
from abkit.history.shipping import add_decisions
from abkit.output import DECISIONS, is_of_record
from abkit.read.formats import extension, is_readable
from abkit.read.times import dates_in
from abkit.results.analysis import Analysis, Experiment, Good, read_analysis
from abkit.results.weeks import is_later_run
from abkit.schema.history_sheets import LONG_TABLE
from abkit.schema.strict import Options, label_key, load_strict, usual_spellings

MAX_ROWS = 200_000
Totals = Callable[[list[Path]], list[Experiment] | None]


class EmptyHistory(InputError):
    pass


def read_history(
    root: Path,
    good: Mapping[str, Good],
    settings: Input | None = None,
    totals: Totals | None = None,
    in_hand: Mapping[Path, Analysis] | None = None,
    control: str | None = None,
) -> History:
    """`totals` analyses the tables that are neither of the long kind nor sheets of lifts.

    The weeks `in_hand` need not be on disk yet. With them, only the `files_kept_beside` are read.
    """
    if not root.exists():
        raise InputError(f"{root}: no such file or folder. Give a folder of results, or a CSV of past experiments.")
    options = Options(settings.encoding, settings.decimal) if settings else Options()
    listed = files_kept_beside(root) if in_hand else history_files(root)
    in_hand = in_hand or {}
    files = [path for path in listed if path.name != DECISIONS]
    stored = [path for path in files if extension(path) == ".json" and not _is_finding(path)]
    results = _latest_results((path, in_hand.get(path) or read_analysis(path)) for path in sorted([*stored, *in_hand]))
    kinds = {path: kind_of(path, options) for path in files if extension(path) != ".json"}
    if in_hand:
        kinds = {path: kind for path, kind in kinds.items() if kind != "other"}
    others = [path for path, kind in kinds.items() if kind == "other"]
    counted = totals(others) if others and totals else None
    known = {experiment.name: experiment for experiment in counted or ()} | results
    history = History(good, results=known)
    if tables := [path for path, kind in kinds.items() if kind == "long" or (kind == "other" and counted is None)]:
        _add_table(history, tables, options, known)
    for path in (path for path, kind in kinds.items() if kind == "sheet"):
        add_sheet(history, path, options, settings.date_order if settings else None, known)
    for path in (path for path, kind in kinds.items() if kind == "models"):
        add_model_table(history, path, options, control)
    _add_totals(history, counted or [])
    _add_results(history, results)
    if not history.lifts["online"]:
        why = "".join(f" {note}" for note in history.notes[:2])
        raise EmptyHistory(
            f"{root}: holds no valid online result.{why} Run abkit weekly, or add a CSV of past experiments."
        )
    for path in (path for path in listed if path.name == DECISIONS):
        add_decisions(history, path)
    history.notes += history.outlier_notes()
    return history


def history_files(root: Path) -> list[Path]:
    """The file itself, or the readable ones in the folder that are not hidden, and not made from the others."""
    if not root.is_dir():
        return [root]
    return sorted(path for path in root.rglob("*") if _counts(root, path))


def files_kept_beside(root: Path) -> list[Path]:
    """The tables and decisions at the top of a weekly history, whose other folders may hold anything."""
    return sorted(path for path in root.iterdir() if _counts(root, path) and extension(path) != ".json")


def _counts(root: Path, path: Path) -> bool:
    is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(root).parts)
    is_derived = is_of_record(path) and path.name != DECISIONS
    return not is_hidden and not is_derived and path.is_file() and is_readable(path)


def _is_finding(path: Path) -> bool:
    """Whether another command than analyze wrote it."""
    with path.open("rb") as file:
        return bool(re.search(rb'\n "(pairs|metrics)": \[', file.read(40)))


def _add_table(history: History, paths: list[Path], options: Options, results: Mapping[str, Experiment]) -> None:
    where = listing(paths, 3)
    with open_duckdb() as engine:
        has_dates = "date" in load_strict(engine, "history", paths, LONG_TABLE, options)
        time = has_dates and dates_in(engine.rows, "history", '"date"', None, where)
        dated = f"SELECT experiment, min({time}) / {DAY} FROM history WHERE {time} IS NOT NULL GROUP BY 1"
        begun: dict[str, float] = dict(engine.rows(dated)) if time else {}
        rows = engine.rows(f"""
            SELECT kind, metric, experiment, variant, control_value, value, standard_error, count(*)
            FROM history GROUP BY ALL ORDER BY ALL LIMIT {MAX_ROWS + 1}
        """)
    if len(rows) > MAX_ROWS:
        raise InputError(f"{where}: has over {MAX_ROWS:,} rows. Keep one for each experiment, variant and metric.")
    spelled: Counter[Arm] = Counter()
    for _, _, experiment, variant, *_, count in rows:
        spelled[experiment, variant] += count
    arms = _usual_arms(spelled, results)
    history.begun |= {arms[arm][0]: begun[arm[0]] for arm in arms if arm[0] in begun}
    seen: dict[tuple[str, str, Arm], tuple[float, float, float | None]] = {}
    for kind, metric, experiment, variant, control, value, error, _ in rows:
        row = f"{metric} of {variant} in {experiment}"
        if label_key(kind) not in ("offline", "online"):
            raise InputError(f"{where}: the kind of {row} is '{kind}'. Write offline or online.")
        numbers = control, value, error
        if seen.setdefault((label_key(kind), label_key(metric), arms[experiment, variant]), numbers) != numbers:
            raise InputError(f"{where}: duplicate rows give different numbers for {row}. Keep the final one.")
        if error is not None and error < 0:
            raise InputError(f"{where}: the standard_error of {row} is negative. Correct it, or leave it empty.")
    added = [history.add(*cell, (control, value), error) for cell, (control, value, error) in seen.items()]
    if repeats := spelled.total() - len(seen):
        history.notes.append(f"Duplicate rows with the same numbers count once: {repeats:,}.")
    if respelled := sorted({pair for arm in arms for pair in zip(arm, arms[arm], strict=True) if pair[0] != pair[1]}):
        changes = listing(f"'{name}' as '{usual}'" for name, usual in respelled)
        history.notes.append(f"Names read under their usual spelling: {changes}.")
    if baseless := added.count(False):
        history.notes.append(f"Rows left out because a control_value of zero or less gives no lift: {baseless:,}.")


def _usual_arms(rows: Counter[Arm], results: Mapping[str, Experiment]) -> dict[Arm, Arm]:
    """Each experiment, and each variant within one, as a stored result spells it, or else as most rows do."""

    def usual(counts: Counter[str], stored: Iterable[str]) -> dict[str, str]:
        known = {label_key(name): name for name in stored}
        return {name: known.get(label_key(name), common) for name, common in usual_spellings(counts).items()}

    named: Counter[str] = Counter()
    variant_rows: Counter[str] = Counter()
    for (experiment, variant), count in rows.items():
        named[experiment] += count
        variant_rows[variant] += count
    experiments = usual(named, results)
    within: dict[str, Counter[str]] = defaultdict(Counter)
    for experiment, variant in rows:
        within[experiments[experiment]][variant] = variant_rows[variant]
    variants = {
        name: usual(counts, [variant.name for variant in results[name].variants] if name in results else [])
        for name, counts in within.items()
    }
    return {(name, variant): (experiments[name], variants[experiments[name]][variant]) for name, variant in rows}


def _latest_results(analyses: Iterable[tuple[Path, Analysis]]) -> dict[str, Experiment]:
    """Weeks of one experiment repeat its users, so only the latest counts. An earlier run is another experiment."""
    latest: dict[str, Experiment] = {}
    for path, analysis in analyses:
        for experiment in analysis.experiments:
            name = experiment.name
            if name == UNNAMED:
                name += f" {experiment.first_day or path}"
            if (before := latest.get(name)) and not before.running and is_later_run(before, experiment):
                latest[f"{name} {before.first_day}"] = before
            if name not in latest or _progress(experiment) >= _progress(latest[name]):
                latest[name] = experiment
    return latest


def _fails_a_check(experiment: Experiment) -> bool:
    return any(check.status == "fail" for check in experiment.checks)


def _add_results(history: History, latest: Mapping[str, Experiment]) -> None:
    failed = {name for name, experiment in latest.items() if _fails_a_check(experiment)}
    undecided = {name for name, experiment in latest.items() if experiment.invalid} - failed
    for names, cause in ((failed, "a health check failed"), (undecided, "they have no verdict")):
        if names:
            history.notes.append(f"Left out because {cause}: {listing(sorted(names))}.")
    for name, experiment in latest.items():
        valid = {decision.variant for decision in experiment.decisions if decision.verdict != "invalid"}
        _add_experiment(history, name, experiment, valid)
        for decision in experiment.decisions:
            history.advised[name, decision.variant] = decision.verdict == "ship" and not decision.beaten


def _add_totals(history: History, experiments: Sequence[Experiment]) -> None:
    """They come with no verdict, so only a failed check leaves one out."""
    failed = {experiment.name for experiment in experiments if _fails_a_check(experiment)}
    if failed:
        history.notes.append(
            f"{len(failed):,} of {len(experiments):,} experiments are left out because their split or their days fail a"
            f" check: {listing(sorted(failed), 5)}. If a split was planned so, set it in [experiments.NAME]."
        )
    for experiment in experiments:
        if experiment.name not in failed:
            _add_experiment(history, experiment.name, experiment, {variant.name for variant in experiment.variants})


def _add_experiment(history: History, name: str, experiment: Experiment, valid: set[str]) -> None:
    """Only the `valid` variants give lifts."""
    if experiment.running or experiment.holdout:
        history.no_launch.add(name)
    if experiment.primary and valid:
        history.primaries[experiment.primary.lower()] += 1
    if experiment.first_day and experiment.last_day:
        first = date.fromisoformat(experiment.first_day)
        last = date.fromisoformat(experiment.last_day)
        history.begun[name] = (first - date(1970, 1, 1)).days
        history.days[name] = (last - first).days + 1
    _add_online(history, name, experiment, valid)
    _add_offline(history, name, experiment, valid)


def _add_online(history: History, name: str, experiment: Experiment, valid: set[str]) -> None:
    users = {variant.name: variant.users for variant in experiment.variants}
    for row in experiment.metrics:
        control_value, value = row.values
        error = row.reading.standard_error
        if row.variant in valid and control_value is not None and value is not None and error:
            arm = name, row.variant
            sizes = users[experiment.control], users[row.variant]
            history.add("online", row.name, arm, (control_value, value), error, row.reading.significant, sizes)
    for definition in experiment.definitions:
        if definition.good != "neither":
            history.stored["online", definition.name.lower()] = definition.good
    for entry in experiment.error_correlations:
        metrics = frozenset(metric.lower() for metric in entry.metrics)
        history.error_correlations[(name, entry.variant), metrics] = entry.correlation


def _add_offline(history: History, name: str, experiment: Experiment, valid: set[str]) -> None:
    for row in experiment.offline:
        if row.variant in valid and not row.as_served and row.control_value is not None and row.value is not None:
            history.add("offline", row.name, (name, row.variant), (row.control_value, row.value), row.standard_error)
        if row.good != "neither":
            history.stored["offline", row.name.lower()] = row.good


def _progress(experiment: Experiment) -> tuple[str, int]:
    return experiment.last_day or "", sum(variant.users for variant in experiment.variants)
