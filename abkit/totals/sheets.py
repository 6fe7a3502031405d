"""Open the tables of totals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.events.survey import open_groups
from abkit.read.find import Found
from abkit.read.formats import reading
from abkit.read.nested import flatten
from abkit.read.table import Table
from abkit.schema.roles import configured_columns


@dataclass(frozen=True)
class Sheet:
    table: Table
    file: Found


def open_sheets(engine: DuckEngine, files: Sequence[Found], labels: Collection[str], config: Config) -> list[Sheet]:
    """Each table of the files that the resolver took for totals, by its label, and each of a copy of such a file."""
    tables = [pair for group in open_groups(engine, files, config)[0] for pair in group]
    resolved = {file.label for table, file in tables if table.label in labels}
    sheets = []
    for table, file in tables:
        if table.label in labels or file.label not in resolved:
            with reading([table.label]):
                sheets.append(Sheet(flatten([table], engine.connection), file))
    return sheets


def given_roles(table: Table, config: Config, roles: Sequence[str]) -> dict[str, list[str]]:
    return {role: columns[:1] for role in roles if (columns := configured_columns(table, config, role))}
