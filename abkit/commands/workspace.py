"""Logs loaded into an engine, ready for the views to be built as of any time."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from abkit.commands.inputs import Inputs
from abkit.config.settings import Config, check_keys
from abkit.engine.base import Engine
from abkit.engine.duck import DuckEngine, open_for_logs
from abkit.errors import InputError, listing
from abkit.events import sources
from abkit.events.gathering import gathering
from abkit.events.items import read_items
from abkit.events.load import Loaded, load
from abkit.events.money import Money, settle_money
from abkit.events.prepare import Log, Variants, prepare
from abkit.events.pushdown import Reach
from abkit.events.slots import cut_into_slots, is_switchback
from abkit.events.view import define_events
from abkit.events.wide import unfold
from abkit.measure.build import Built, build
from abkit.offline.inputs import offline_folder
from abkit.progress import Step
from abkit.read.find import Found
from abkit.read.formats import expected_bytes, is_spark_frame, reading_in_place
from abkit.schema.offline_tables import TABLES


@dataclass(frozen=True)
class Runtime:
    engine: str = "duckdb"
    db: Path | None = None
    memory_limit: str | None = None
    master: str | None = None


@dataclass(frozen=True)
class Workspace:
    engine: Engine
    inputs: Inputs
    config: Config
    log: Log
    carried: dict[str, str]
    money: Money
    notices: list[str]
    passed_over: list[str]
    catalogue: Path | None
    offline: Path | None

    def build(
        self, until: int | None = None, create: bool = True, control: str | None = None, everyone: bool = False
    ) -> Built:
        """Define `events` up to a time, and every view on top of it. For `everyone`, triggers are only noted."""
        define_events(self.engine, self.log, self.carried, self.money, until, self.config.sql_words)
        return build(self.engine, self.log, self.config, self.money, control, create, everyone)


def _open_engine(files: list[Found], runtime: Runtime) -> AbstractContextManager[Engine]:
    sessions = [found.frame.sparkSession for found in files if is_spark_frame(found.frame)]
    if runtime.engine not in ("duckdb", "spark"):
        raise InputError(f"engine '{runtime.engine}' is unknown. Use duckdb or spark.")
    if runtime.engine == "duckdb" and not sessions and not runtime.master:
        size = sum(expected_bytes(own.path) if own.path else 4 * own.part.size if own.part else 0 for own in files)
        return open_for_logs(runtime.db, runtime.memory_limit, size)
    if runtime.db:
        raise InputError("--db keeps a DuckDB database, so it does not go with Spark. Leave one of them out.")
    from abkit.engine.spark import open_spark

    return open_spark(runtime.master, runtime.memory_limit, next(iter(sessions), None))


@contextmanager
def open_logs(
    inputs: Inputs,
    config: Config,
    runtime: Runtime,
    step: Step,
    outputs: Collection[Path] = (),
    skip: Collection[Path] = (),
    variants: Variants = "required",
    past: Collection[str] = (),
    reach: Reach | None = None,
) -> Iterator[Workspace]:
    """`outputs` are about to be written, and `skip` are inputs of another kind. The settings may still
    name `past` experiments, whose rows are gone."""
    written = [*outputs, *filter(None, [runtime.db])]
    reach = replace(reach or Reach(), in_parts=bool(runtime.db))
    with ExitStack() as stack:
        step("Reading the logs")
        found = stack.enter_context(
            gathering(inputs.paths, inputs.others, config, written, reach, runtime.memory_limit)
        )
        files = [
            own
            for own in found.files
            if not any(own.path and path.is_file() and own.path.samefile(path) for path in skip)
        ]
        unknown, catalogue = found.unknown, inputs.catalogue or found.catalogue
        notices = found.notices + (
            [f"Files of an unknown type are not read: {listing(unknown, 5)}."] if unknown else []
        )
        engine = stack.enter_context(_open_engine(files, runtime))
        engine.set_zone(config.stamp_zone)
        loaded = _load(engine, files, config, runtime.db, variants == "ignored")
        found.connections.close()
        with reading_in_place(loaded.linked):
            step("Checking the rows")
            log = replace(prepare(engine, loaded, config, variants), cut_at_end=reach.until is None)
            in_slots = variants != "ignored" and is_switchback(log, config)
            log, carried = unfold(engine, log, "unfolded_rows" if in_slots else "numbered_rows")
            log = cut_into_slots(engine, log, config) if in_slots else log
            engine.set_zone("UTC")
            if catalogue and (variants == "required" or config.has_sql):
                items = read_items(engine, catalogue, TABLES["items"], config, runtime.memory_limit)
                log = replace(log, items=items)
            if variants != "ignored":
                check_keys("[experiments]", config.experiments, [*log.experiments, *past])
                check_keys(
                    "launches", [n for plan in config.plans for n in plan.launches or ()], [*log.experiments, *past]
                )
            notices += [f"{copy} is a copy of {original}, and counts once." for copy, original in loaded.copies.items()]
            offline = next(filter(None, map(offline_folder, inputs.folders)), found.offline)
            money = settle_money(engine, log, config)
            yield Workspace(engine, inputs, config, log, carried, money, notices, unknown, catalogue, offline)


def _load(engine: Engine, files: list[Found], config: Config, db: Path | None, users_optional: bool) -> Loaded:
    if not db or not isinstance(engine, DuckEngine):
        return load(engine, files, config, [], users_optional)
    known = sources.open_store(engine, db)
    with sources.transaction(engine):
        loaded = load(engine, files, config, known, users_optional)
        sources.save_store(engine, loaded.sources, [source for source in known if source not in loaded.sources])
    return loaded
