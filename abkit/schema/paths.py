"""What the path of a file, or the name of a sheet, says about its rows."""

import re
from urllib.parse import unquote

from abkit.config.settings import Config, names
from abkit.names import key, plain_name
from abkit.read.find import Found
from abkit.schema import vocabulary

CALENDAR = {"date", "dt", "ds", "day", "month", "year", "hour", "week", "eventdate"}


def stem(file: Found) -> str:
    return re.sub(r"(\.[A-Za-z]+){1,2}$", "", file.names[0])


def partitions(file: Found) -> dict[str, str]:
    pairs = (name.partition("=") for name in file.names[1:] if "=" in name)
    return {name: unquote(value) for name, _, value in pairs if value != "__HIVE_DEFAULT_PARTITION__"}


def named_event(file: Found, config: Config, part: str = "") -> str | None:
    """The event that a sheet, a file or a folder is named after. The topmost folder counts only by its whole name."""
    configured = {key(name): name for spellings in config.events.values() for name in names(spellings)}
    for name in filter(None, (part, stem(file), *(name for name in file.names[1:-1] if "=" not in name))):
        if event := configured.get(key(name).rstrip("0123456789")) or vocabulary.event_in_name(name):
            return event
    return file.names[-1] if vocabulary.usual_event(file.names[-1]) else None


def variant_in_path(file: Found, part: str, config: Config) -> str | None:
    """The variant that a sheet, folder or file is named after, if the settings say that it is."""
    if config.input.variant_from:
        return part if config.input.variant_from == "sheet" else file.branch
    return stem(file) if config.input.variant_from_file_name else None


def meaning(file: Found, config: Config) -> object:
    """What a file's path says about its rows."""
    said = sorted((name, value) for name, value in partitions(file).items() if key(name) not in CALENDAR)
    event = named_event(file, config)
    return event and vocabulary.usual_event(event), str(said), variant_in_path(file, "", config)


def path_says(file: Found, part: str, config: Config) -> object:
    """All that a table's mapping takes from its path, apart from the values of partitions."""
    return named_event(file, config, part), name_words(part or stem(file)), tuple(partitions(file)), part


def name_words(name: str) -> tuple[str, ...]:
    """The words of a name, without numbers and the random parts that exports add."""
    return tuple(re.findall(r"[^\W\d_]+", re.sub(r"(?<![a-z])(?=[a-f]*\d)[\da-f]{4,}(?![a-z])", "_", plain_name(name))))
