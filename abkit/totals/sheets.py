"""Find the tables of totals among the input."""

from collections.abc import Sequence
from dataclasses import dataclass

from abkit.config.settings import Config, names
from abkit.engine.duck import DuckEngine
from abkit.events.load import open_groups, profiles_of
from abkit.read.find import Found
from abkit.read.formats import reading
from abkit.read.nested import flatten
from abkit.read.table import Table
from abkit.schema import total_columns, vocabulary
from abkit.schema.mapping import may_be_totals, named_event, read_roles
from abkit.schema.matching import find, match_roles
from abkit.schema.totals import base_of_totals


@dataclass(frozen=True)
class Sheet:
    table: Table
    found: Found


def find_totals(engine: DuckEngine, files: Sequence[Found], config: Config) -> tuple[list[Sheet], bool]:
    """The tables of totals, and whether there are orders beside them. There are none if any other log is there."""
    sheets, orders, others = [], False, False
    for table, found in (
        pair for group in open_groups(engine, files, config, total_columns.knows)[0] for pair in group
    ):
        with reading([table.label]):
            flat, _ = flatten([table], engine.connection)
            profiles = profiles_of(engine, flat)
            ids = match_roles(
                flat, {"user_id": vocabulary.COLUMNS["user_id"]}, given_roles(flat, config, ("user_id", "unit"))
            )
            if may_be_totals(ids, config) and (config.input.totals or base_of_totals(flat, profiles)):
                sheets.append(Sheet(flat, found))
            elif ids:
                roles = read_roles(flat, [found], config, profiles)[1]
                event = vocabulary.usual_event(named_event(found, config, flat.part) or "")
                buys = event in ("purchase", "refund") or ("order_id" in roles and "event" not in roles)
                orders, others = orders or buys, others or not buys
            else:
                others = others or not table.optional
    return ([] if others else sheets), orders


def given_roles(table: Table, config: Config, roles: Sequence[str]) -> dict[str, list[str]]:
    named = {
        role: [c for name in names(config.columns.get(role, ())) if name for c in find(table, name)[:1]]
        for role in roles
    }
    return {role: columns[:1] for role, columns in named.items() if columns}
