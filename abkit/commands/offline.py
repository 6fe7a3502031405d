"""`abkit offline`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from abkit.commands.inputs import ConfigSource, Inputs, find_config
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, listing
from abkit.offline.evaluate import evaluate
from abkit.offline.inputs import offline_folder
from abkit.progress import progress
from abkit.results.analysis import OfflineResult
from abkit.schema.controls import usual_control
from abkit.schema.strict import label_key


def offline(
    folder: Path,
    ks: Sequence[int],
    source: ConfigSource,
    control: str | None,
    memory_limit: str | None,
    history: Path | None = None,
) -> OfflineResult:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give the folder that holds recommendations.* and truth.*.")
    parent = [folder.resolve().parent] if folder.resolve().name.lower() == "offline" else []
    config = find_config(source, [folder, *parent])
    config = replace(config, offline=replace(config.offline, k=tuple(ks))) if ks else config

    def choose(models: list[str]) -> str:
        spelled = {label_key(model): model for model in models}
        if control and label_key(control) not in spelled:
            raise InputError(f"{folder}: has no model '{control}'. Set --control to one of: {listing(models)}.")
        wanted = control or config.experiment.control
        chosen = (wanted and spelled.get(label_key(wanted))) or usual_control(models)
        if history and not chosen and models[1:]:
            raise InputError(
                f"{folder}: no model has a control's name, and the gate judges the others against it."
                f" Set --control to one of: {listing(models)}."
            )
        return chosen or models[0]

    with progress(1) as step, open_duckdb(memory_limit=memory_limit) as engine:
        step("Computing offline metrics")
        result = evaluate(
            engine, offline_folder(folder) or folder, Inputs([folder, *parent], []).catalogue, config, choose
        )
    if not history:
        return result
    from abkit.commands.history import other_history
    from abkit.history.gate import gate

    past = other_history(history, config)
    candidates, warnings = gate(past, result.comparisons, past.primary(config.experiment.primary))
    return replace(result, gate=candidates, warnings=[*result.warnings, *warnings])
