"""`abkit init`."""

from pathlib import Path

from abkit.api.inputs import gather
from abkit.api.workspace import Runtime, open_logs
from abkit.config.settings import FILE_NAME, Config
from abkit.errors import InputError
from abkit.logs.starter import starter_config
from abkit.output import write_files
from abkit.progress import progress


def init(folder: Path) -> Path:
    path = (folder if folder.is_dir() else folder.parent) / FILE_NAME
    if path.exists():
        raise InputError(f"{path}: already exists. Edit it, or remove it to start again.")
    try:
        with progress(2) as step, open_logs(gather([folder]), Config(), Runtime(), step) as space:
            text = starter_config(space.log, None)
    except InputError as error:
        if not folder.exists():
            raise
        text = starter_config(None, str(error))
    write_files({path: text})
    return path
