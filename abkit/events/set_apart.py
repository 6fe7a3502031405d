"""Ask about the folders that are not read, where they seem to hold a part of the log."""

import glob
from collections.abc import Sequence

from abkit.choices import Ask, Question
from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing, setting
from abkit.events.survey import open_groups
from abkit.read.find import Found
from abkit.schema.resolve import id_columns


def about_folders(
    engine: DuckEngine, set_apart: Sequence[tuple[Found, str]], config: Config
) -> tuple[list[Question], list[str]]:
    """A question on the folders whose tables name users, and a notice on the rest."""
    logs: list[str] = []
    for file, folder in set_apart:
        if folder not in logs and _may_be_a_log(engine, file, config):
            logs.append(folder)
    others = [f"{folder}/" for folder in dict.fromkeys(folder for _, folder in set_apart) if folder not in logs]
    notices = (
        [f"These folders are not read, and none of their tables names users: {listing(others)}."] if others else []
    )
    if not logs:
        return [], notices
    patterns = tuple(f"{glob.escape(folder)}/*" for folder in logs)
    question = Question(
        f"These folders are not read, and may hold a part of the log: {listing(f'{folder}/' for folder in logs)}.",
        f"To read them, add {setting('input.include', ','.join(patterns))}; to leave one out, name it in input.ignore.",
        (Ask("input.include", patterns, several=True), Ask("input.ignore", patterns, several=True)),
    )
    return [question], notices


def _may_be_a_log(engine: DuckEngine, file: Found, config: Config) -> bool:
    """Only a header that names no user rules it out."""
    if not file.path or file.path.is_dir():
        return True
    try:
        groups, _ = open_groups(engine, [file], config)
    except InputError:
        return True
    return any(table.first_keys or id_columns(table, config) for group in groups for table, _ in group)
