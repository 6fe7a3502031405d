"""Read past experiments from result JSON files and from tables. Nothing here writes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from abkit.config.settings import Input
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, listing
from abkit.model.directions import offline_direction, online_direction, stated_direction
from abkit.results.analysis import Experiment, Good, read_analysis
from abkit.sources.formats import extension, is_readable
from abkit.sources.strict import Options, Schema, label_key, load_strict, usual_spellings

MAX_ROWS = 200_000
TABLE = Schema(
    {
        "experiment": ("experiment", "experiment_name experiment_id test"),
        "variant": ("variant", "variant_name treatment model"),
        "metric": ("metric", "metric_name"),
        "kind": ("kind", "type"),
        "control_value": ("control_value", "control"),
        "value": ("value", "variant_value treatment_value"),
        "standard_error": ("standard_error", "se std_error stderr"),
    },
    ("experiment", "variant", "metric", "kind", "control_value", "value"),
    ("control_value", "value", "standard_error"),
    one_unit=("control_value", "value", "standard_error"),
)

Arm = tuple[str, str]


@dataclass(frozen=True)
class Lift:
    """`significant` is the experiment's own finding, where it has one. That allows for reruns and for its variants."""

    value: float
    error: float | None
    significant: bool | None = None


@dataclass
class History:
    """Lifts by kind ("offline" or "online"), metric, and (experiment, variant). Names of metrics are in lower case."""

    stated: Mapping[str, Good]
    lifts: dict[str, dict[str, dict[Arm, Lift]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(dict)))
    error_correlations: dict[tuple[Arm, frozenset[str]], float] = field(default_factory=dict)
    stored: dict[tuple[str, str], Good] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(
        self,
        kind: str,
        metric: str,
        arm: Arm,
        values: tuple[float, float],
        error: float | None,
        significant: bool | None = None,
    ) -> bool:
        control, value = values
        if control > 0:
            self.lifts[kind][metric.lower()][arm] = Lift(
                value / control - 1, error / control if error else None, significant
            )
        return control > 0

    def sign(self, kind: str, metric: str) -> int:
        """1 if more is better, -1 if less is, and else 0."""
        usual = offline_direction(metric) if kind == "offline" else online_direction(metric)
        stored = self.stored.get((kind, metric))
        # Results of the first release call every unknown offline metric "up", log loss too.
        known = usual if not stored or (kind == "offline" and stored == "up" and usual == "down") else stored
        return {"up": 1, "down": -1, "neither": 0}[stated_direction(metric, self.stated) or known]


def read_history(root: Path, good: Mapping[str, Good], settings: Input | None = None) -> History:
    if not root.exists():
        raise InputError(f"{root}: no such file or folder. Give a folder of results, or a CSV of past experiments.")
    inside = (p for p in root.rglob("*") if not any(part.startswith((".", "~$")) for part in p.relative_to(root).parts))
    files = sorted(path for path in inside if path.is_file() and is_readable(path)) if root.is_dir() else [root]
    history = History(good)
    results = _latest_results([path for path in files if extension(path) == ".json" and not _is_agreement(path)])
    if tables := [path for path in files if extension(path) != ".json"]:
        _add_table(history, tables, Options(settings.encoding, settings.decimal) if settings else Options(), results)
    _add_results(history, results)
    if not history.lifts["online"]:
        raise InputError(f"{root}: holds no valid online result. Run abkit weekly, or add a CSV of past experiments.")
    return history


def _is_agreement(path: Path) -> bool:
    with path.open("rb") as file:
        return b'\n "pairs": [' in file.read(40)


def _add_table(history: History, paths: list[Path], options: Options, results: Mapping[str, Experiment]) -> None:
    where = listing(paths, 3)
    with open_duckdb() as engine:
        load_strict(engine, "history", paths, TABLE, options)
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
    baseless = sum(not history.add(*cell, (control, value), error) for cell, (control, value, error) in seen.items())
    if repeats := spelled.total() - len(seen):
        history.notes.append(f"Duplicate rows with the same numbers count once: {repeats:,}.")
    if respelled := sorted({pair for arm in arms for pair in zip(arm, arms[arm], strict=True) if pair[0] != pair[1]}):
        changes = listing(f"'{name}' as '{usual}'" for name, usual in respelled)
        history.notes.append(f"Names read under their usual spelling: {changes}.")
    if baseless:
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


def _latest_results(paths: list[Path]) -> dict[str, Experiment]:
    """Weeks of one experiment repeat its users, so only the latest counts."""
    latest: dict[str, Experiment] = {}
    for path in paths:
        for found in read_analysis(path).experiments:
            name = f"{found.name} {found.first_day or path}" if found.name == "experiment" else found.name
            known = latest.setdefault(name, found)
            if _progress(found) >= _progress(known):
                latest[name] = found
    return latest


def _add_results(history: History, latest: Mapping[str, Experiment]) -> None:
    failed = {name for name, found in latest.items() if any(check.status == "fail" for check in found.checks)}
    undecided = {name for name, found in latest.items() if found.invalid} - failed
    for names, cause in ((failed, "a health check failed"), (undecided, "they have no verdict")):
        if names:
            history.notes.append(f"Left out because {cause}: {listing(sorted(names))}.")
    for name, found in latest.items():
        _add_experiment(history, name, found)


def _add_experiment(history: History, name: str, found: Experiment) -> None:
    valid = {decision.variant for decision in found.decisions if decision.verdict != "invalid"}
    for row in (row for row in found.metrics if row.variant in valid):
        # A result of the first release has error correlations of its plain estimates, so those are the ones to use.
        estimate = row if row.reading.value is None else row.reading
        if estimate.control_value is not None and estimate.value is not None and estimate.standard_error:
            values = estimate.control_value, estimate.value
            history.add(
                "online", row.name, (name, row.variant), values, estimate.standard_error, row.reading.significant
            )
    for other in (other for other in found.offline if other.variant in valid):
        if other.control_value is not None and other.value is not None:
            history.add(
                "offline", other.name, (name, other.variant), (other.control_value, other.value), other.standard_error
            )
    history.stored |= {
        ("online", entry.name.lower()): entry.good for entry in found.definitions if entry.good != "neither"
    }
    history.stored |= {("offline", row.name.lower()): row.good for row in found.offline if row.good != "neither"}
    for entry in found.error_correlations:
        history.error_correlations[(name, entry.variant), frozenset(map(str.lower, entry.metrics))] = entry.correlation


def _progress(experiment: Experiment) -> tuple[str, int]:
    return experiment.last_day or "", sum(variant.users for variant in experiment.variants)
