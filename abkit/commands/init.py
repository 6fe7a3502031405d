"""`abkit init`."""

from pathlib import Path

from abkit.commands.advice import examine, proposed_config
from abkit.commands.inputs import Inputs, gather
from abkit.commands.workspace import Runtime, open_logs
from abkit.config.settings import FILE_NAME
from abkit.errors import InputError, NotUnderstood
from abkit.events.diagnosis import Diagnosis
from abkit.events.starter import starter_config
from abkit.output import write_files
from abkit.progress import progress


def _starter(inputs: Inputs, found: Diagnosis) -> str:
    config = proposed_config(inputs, {}, found)
    with progress(2) as step, open_logs(inputs, config, Runtime(), step) as space:
        return starter_config(space.log, found.problems, found.settings)


def init(folder: Path) -> Path:
    path = (folder if folder.is_dir() else folder.parent) / FILE_NAME
    if path.exists():
        raise InputError(f"{path}: already exists. Edit it, or remove it to start again.")
    inputs, found = gather([folder]), Diagnosis()
    try:
        text = _starter(inputs, found)
    except InputError as error:
        if not folder.exists():
            raise
        found = examine(inputs, None, error) if isinstance(error, NotUnderstood) else found
        text = (
            _starter(inputs, found)
            if found.problems and not found.hopeless
            else starter_config(None, found.problems or [str(error)], {})
        )
    write_files({path: text})
    return path
