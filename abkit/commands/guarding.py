"""Find everything on disk that a run reads, and check its outputs against that before the work begins."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from abkit.commands.inputs import ConfigSource, as_flags, config_beside, find_config, gather
from abkit.commands.overwrites import Guard, Output
from abkit.commands.permissions import explaining_permissions
from abkit.urls import is_url


@contextmanager
def guarding(
    logs: object, source: ConfigSource, outputs: Sequence[Output] = (), also: Sequence[object] = ()
) -> Iterator[Guard]:
    """`logs` is the main input, and `also` are the others, such as a history or a policy. Only paths count."""
    with explaining_permissions():
        inputs = gather(logs)
        config = find_config(source, inputs.paths)
        mentioned = [
            *inputs.paths,
            *(thing for _, thing in inputs.others),
            *(table.origin for table in config.sources.values()),
            config.statistics.history,
            as_flags(source).path,
            *also,
        ]
        places = [Path(thing).absolute() for thing in mentioned if _is_path(thing)]  # type: ignore[arg-type]
        folders = [place for place in places if place.is_dir()]
        folders += [outer for place in places if (outer := _whole_of(place))]
        guard = Guard([*places, *map(config_beside, places)], folders)
        guard.check(outputs)
        yield guard


def _is_path(thing: object) -> bool:
    return isinstance(thing, os.PathLike) or (isinstance(thing, str) and bool(thing) and not is_url(thing))


def _whole_of(place: Path) -> Path | None:
    """The folder that is read along with this part of it: an Iceberg table, or the logs above `offline`."""
    if place.name.endswith(".metadata.json"):
        return place.resolve().parent.parent
    return place.resolve().parent if place.is_dir() and place.resolve().name.lower() == "offline" else None
