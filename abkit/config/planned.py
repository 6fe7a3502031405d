"""Tell a section for an experiment that has no rows yet from one whose name is a mistake."""

import difflib
import re
from collections.abc import Collection

from abkit.config.settings import FILE_NAME, UNNAMED, Config
from abkit.errors import InputError
from abkit.names import key

# How alike two names are, at least, if one has a slip of the finger.
MISSPELT = 0.85


def refuse_misnamed(config: Config, with_rows: Collection[str], past: Collection[str] = ()) -> None:
    """Settings under a wrong name would leave the experiment that they were meant for to the defaults."""
    unclaimed = [name for name in with_rows if name not in config.experiments]
    for name in config.without_records.experiments:
        if name in with_rows or name in past:
            continue
        if [*with_rows] == unclaimed == [UNNAMED]:
            raise InputError(
                f"{FILE_NAME}: [experiments] names '{name}', but the input names no experiment. Move those settings to"
                " [experiment], or set columns.experiment."
            )
        if meant := _meant(name, unclaimed):
            raise InputError(
                f"{FILE_NAME}: [experiments] names '{name}', which has no rows. Did you mean {meant}? If it is another"
                f' experiment that is yet to start, add a section [experiments."{meant}"], which may be empty.'
            )


def _meant(name: str, known: Collection[str]) -> str | None:
    """Names with other numbers, such as ranker_v2 and ranker_v3, are different experiments."""
    alike = {key(other): other for other in known if re.findall(r"\d+", other) == re.findall(r"\d+", name)}
    close = difflib.get_close_matches(key(name), alike, n=1, cutoff=MISSPELT)
    return alike[close[0]] if close else None
