"""`abkit offline`."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from abkit.commands.analysing import Request
from abkit.commands.inputs import ConfigSource, Inputs, find_config, gather
from abkit.config.settings import Config
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, listing
from abkit.offline.evaluate import evaluate
from abkit.offline.inputs import find_files, offline_folder
from abkit.progress import progress
from abkit.results.analysis import OfflineResult
from abkit.schema.controls import usual_control
from abkit.schema.strict import label_key


def offline(
    given: object,
    ks: Sequence[int],
    source: ConfigSource,
    request: Request,
    memory_limit: str | None,
    history: Path | None = None,
    outputs: Collection[Path] = (),
) -> OfflineResult:
    """`given` is a folder with offline files, or else logs."""
    if isinstance(given, Path) and not given.exists():
        raise InputError(f"{given}: no such folder. Give logs with scores, or a folder with recommendations and truth.")
    folder = given if isinstance(given, Path) and given.is_dir() else None
    parent = [folder.resolve().parent] if folder and folder.resolve().name.lower() == "offline" else []
    config = find_config(source, [*gather(given).paths, *parent])
    config = replace(config, offline=replace(config.offline, k=tuple(ks))) if ks else config
    files = find_files(offline_folder(folder) or folder, config.input.encoding) if folder else None
    if folder and files and (files.can_be_evaluated or parent):
        result = _of_files(folder, parent, config, request.control, memory_limit, bool(history))
    else:
        from abkit.commands.logged_offline import evaluate_logs

        try:
            result = evaluate_logs(given, config, request, memory_limit, outputs)
        except InputError as error:
            if not files:
                raise InputError(f"{error}\nFor lists and truth, give their folder, or a dictionary of them.") from None
            missing = f"{folder}: no offline input. Add recommendations.csv and truth.csv, or metrics.csv."
            raise InputError("\n".join([" ".join([missing, *files.warnings]), f"Read as logs: {error}"])) from None
    if not history:
        return result
    from abkit.commands.history import other_history
    from abkit.history.gate import gate

    past = other_history(history, config)
    comparable = [row for row in result.comparisons if not row.as_served]
    candidates, warnings = gate(past, comparable, past.primary(config.experiment.primary))
    return replace(result, gate=candidates, warnings=[*result.warnings, *warnings])


def _of_files(
    folder: Path, parent: list[Path], config: Config, control: str | None, memory_limit: str | None, gated: bool
) -> OfflineResult:
    def choose(models: list[str]) -> str:
        spelled = {label_key(model): model for model in models}
        tied = config.experiment.models
        variant = control or config.experiment.control or usual_control([*tied]) or ""
        named = tied.get(variant, variant), variant
        wanted = next((spelled[label_key(name)] for name in named if label_key(name) in spelled), None)
        if control and not wanted:
            raise InputError(f"{folder}: has no model '{control}'. Set --control to one of: {listing(models)}.")
        chosen = wanted or usual_control(models)
        if gated and not chosen and models[1:]:
            raise InputError(
                f"{folder}: no model has a control's name, and the gate judges the others against it."
                f" Set --control to one of: {listing(models)}."
            )
        return chosen or models[0]

    with progress(1) as step, open_duckdb(memory_limit=memory_limit) as engine:
        step("Computing offline metrics")
        catalogue = Inputs([folder, *parent], []).catalogue
        return evaluate(engine, offline_folder(folder) or folder, catalogue, config, choose)
