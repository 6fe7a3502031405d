"""Logs loaded into an engine, ready for the views to be built as of any time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from abkit.choices import Question
from abkit.commands.inputs import Inputs
from abkit.config.planned import refuse_misnamed
from abkit.config.settings import Config, check_keys
from abkit.engine.base import Cluster, Engine
from abkit.engine.changes import refusing_changes
from abkit.engine.duck import DuckEngine, open_duckdb, open_for_logs
from abkit.engine.spark_sessions import catalogue_tables, spark_session
from abkit.errors import InputError, listing
from abkit.events import sources
from abkit.events.creators import settle_creators
from abkit.events.date_columns import date_columns
from abkit.events.gathering import Gathered, gathering
from abkit.events.items import Items, read_items
from abkit.events.keys import number_rows
from abkit.events.load import Loaded, Pending, find_pending, load
from abkit.events.money import Money, settle_money
from abkit.events.playback import settle_playback
from abkit.events.prepare import Log, Variants, prepare
from abkit.events.pushdown import Reach
from abkit.events.remote import survey_remotely
from abkit.events.set_apart import about_folders
from abkit.events.slots import cut_into_slots, needs_slots
from abkit.events.survey import Survey, survey
from abkit.events.unused import about_unused_columns
from abkit.events.view import define_events
from abkit.events.wide import unfold
from abkit.measure.build import Builder, Built
from abkit.offline.inputs import offline_folder
from abkit.progress import Step
from abkit.read.find import Found
from abkit.read.formats import expected_bytes, is_spark_frame, reading_in_place
from abkit.schema.named import columns_in_sql
from abkit.schema.offline_tables import TABLES
from abkit.schema.resolve import Schema, not_a_log, resolve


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
    # The columns that users' SQL names.
    named: frozenset[str]

    def enrol(self, until: int | None = None, control: str | None = None, drops_users: bool = False) -> Builder:
        """Define `events` up to a time, and enrol the users."""
        define_events(self.engine, self.log, self.carried, self.money, until, self.named)
        return Builder(self.engine, self.log, self.config, self.money, control, drops_users)

    def build(self, until: int | None = None, control: str | None = None) -> Built:
        return self.enrol(until, control).build()

    def view_queries(self) -> dict[str, str]:
        return self.enrol().printed_views()


def _open_engine(files: list[Found], runtime: Runtime) -> AbstractContextManager[Engine]:
    sessions = [file.frame.sparkSession for file in files if is_spark_frame(file.frame)]
    if runtime.engine not in ("duckdb", "spark"):
        raise InputError(f"engine '{runtime.engine}' is unknown. Use duckdb or spark.")
    if runtime.engine == "duckdb" and not sessions and not runtime.master:
        size = sum(expected_bytes(file.path) if file.path else 4 * file.part.size if file.part else 0 for file in files)
        return open_for_logs(runtime.db, runtime.memory_limit, size)
    if runtime.db:
        raise InputError("--db keeps a DuckDB database, so it does not go with Spark. Leave one of them out.")
    from abkit.engine.spark import open_spark

    return open_spark(runtime.master, runtime.memory_limit, next(iter(sessions), None))


def _catalogue_tables(inputs: Inputs, config: Config, runtime: Runtime) -> list[tuple[str, Any]]:
    """On Spark, and with no other logs, input.tables names tables of its catalogue."""
    if inputs.paths or config.sources or not config.input.tables or not (runtime.master or runtime.engine == "spark"):
        return []
    return catalogue_tables(spark_session(runtime.master, runtime.memory_limit), config.input.tables)


@dataclass(frozen=True)
class Purpose:
    """What a command needs of its input.

    `outputs` are about to be written, and `skip` are inputs of another kind. The settings may still name `past`
    experiments, whose rows are gone. `query` is SQL of the user's that will run on the views.
    """

    outputs: Collection[Path] = ()
    skip: Collection[Path] = ()
    variants: Variants = "required"
    past: Collection[str] = ()
    reach: Reach = field(default_factory=Reach)
    query: str = ""
    gathered: Gathered | None = None


@dataclass(frozen=True)
class TotalsInput:
    """Input that holds totals: the tables with them, and the means to open any log of orders beside those."""

    files: list[Found]
    bases: dict[str, str]
    open_orders: Callable[[], AbstractContextManager[Workspace]] | None
    notices: list[str]


@contextmanager
def open_logs(inputs: Inputs, config: Config, runtime: Runtime, step: Step, purpose: Purpose) -> Iterator[Workspace]:
    with open_input(inputs, config, runtime, step, purpose) as opened:
        if isinstance(opened, TotalsInput):
            raise not_a_log(*min(opened.bases.items()))
        yield opened


@contextmanager
def open_input(
    inputs: Inputs, config: Config, runtime: Runtime, step: Step, purpose: Purpose
) -> Iterator[Workspace | TotalsInput]:
    """Gather the files, profile them, and decide what they mean. A log is then loaded."""
    written = [*purpose.outputs, *filter(None, [runtime.db])]
    reach = replace(purpose.reach, in_parts=bool(runtime.db))
    step("Reading the logs")
    fresh = gathering(
        inputs.paths,
        inputs.others or _catalogue_tables(inputs, config, runtime),
        config,
        written,
        reach,
        runtime.memory_limit,
    )
    with nullcontext(purpose.gathered) if purpose.gathered else fresh as gathered:
        skipped = [path for path in purpose.skip if path.is_file()]
        files = [file for file in gathered.files if not (file.path and any(map(file.path.samefile, skipped)))]
        with _open_engine(files, runtime) as engine:
            engine.set_zone(config.stamp_zone)
            pending, opened, schema, loaded = _read(engine, files, config, runtime.db, purpose.variants == "ignored")
            questions, notices = about_folders(engine.reader, gathered.set_apart, config)
            gathered.notices += notices
            if not loaded:
                yield _totals_input(inputs, config, gathered, opened, schema, pending, questions)
                return
            gathered.connections.close()
            with reading_in_place(loaded.linked):
                step("Checking the rows")
                space = _prepared(engine, inputs, config, gathered, loaded, purpose, runtime.memory_limit)
            yield replace(space, log=replace(space.log, questions=[*questions, *space.log.questions]))


def _read(
    engine: Engine, files: list[Found], config: Config, db: Path | None, users_optional: bool
) -> tuple[Pending, Survey, Schema, Loaded | None]:
    """Nothing is loaded if the input holds totals. A --db file takes all the new rows, or none."""
    store = engine if db and isinstance(engine, DuckEngine) else None
    known = sources.open_store(store, db) if store and db else []
    with sources.transaction(store) if store else nullcontext(), refusing_changes():
        pending = find_pending(engine, files, config, known)
        look = partial(survey_remotely, engine) if isinstance(engine, Cluster) else partial(survey, engine.reader)
        opened = look(pending.files, config)
        schema = resolve(opened.profiles, config, users_optional, beside_log=bool(pending.kept))
        if schema.kind == "totals" and isinstance(engine, Cluster):
            # Totals are small, and are read here.
            return _read(engine.reader, files, config, None, users_optional)
        loaded = load(engine, pending, opened, schema, config) if schema.kind == "log" else None
        if store and loaded:
            sources.save_store(store, loaded.sources, [source for source in known if source not in pending.kept])
    return pending, opened, schema, loaded


def _totals_input(
    inputs: Inputs,
    config: Config,
    gathered: Gathered,
    opened: Survey,
    schema: Schema,
    pending: Pending,
    questions: list[Question],
) -> TotalsInput:
    """Two variants may have the same totals, so copies of a file are read too."""
    groups = list(zip(opened.groups, schema.bases, schema.mappings, strict=True))
    bases = {table.label: base for group, base, _ in groups if base for table in group.tables}
    files = {file.label: file for group, base, _ in groups if base for file in group.profile.files}
    for copy in gathered.files:
        # A copy in a store was never fetched, and its original has the same bytes.
        if original := files.get(pending.copies.get(copy.label, "")):
            files[copy.label] = replace(copy, path=original.path)
    orders = {file.label: replace(file, part=None) for group, _, read in groups if read for file in group.profile.files}

    @contextmanager
    def open_orders() -> Iterator[Workspace]:
        with open_duckdb() as engine:
            engine.set_zone(config.stamp_zone)
            unloaded = find_pending(engine, [*orders.values()], config, [])
            tables = survey(engine, unloaded.files, config)
            loaded = load(engine, unloaded, tables, resolve(tables.profiles, config), config)
            yield _prepared(engine, inputs, config, gathered, loaded, Purpose(past=config.experiments), None)

    unread = [f"Files of an unknown type are not read: {listing(gathered.unknown, 5)}."] if gathered.unknown else []
    notices = [*gathered.notices, *unread, *map(str, questions)]
    return TotalsInput([*files.values()], bases, open_orders if orders else None, notices)


def _prepared(
    engine: Engine,
    inputs: Inputs,
    config: Config,
    gathered: Gathered,
    loaded: Loaded,
    purpose: Purpose,
    memory_limit: str | None,
) -> Workspace:
    catalogue, items = inputs.catalogue or gathered.catalogue, Items()
    may_need_durations = any(source.roles.keys() & {"watch_time", "watch_pct"} for source in loaded.sources)
    if catalogue and (purpose.variants == "required" or config.has_sql or may_need_durations):
        items = read_items(engine, catalogue, TABLES["items"], config, memory_limit)
    log = replace(prepare(engine, loaded, config, purpose.variants, items), cut_at_end=purpose.reach.until is None)
    has_variants, named = purpose.variants != "ignored", frozenset(columns_in_sql(config, purpose.query))
    in_slots = has_variants and needs_slots(log, config)
    log, carried = unfold(engine, log)
    log = cut_into_slots(engine, log, config) if in_slots else log
    number_rows(engine, "slot_rows" if in_slots else "unfolded_rows", log.stored, "user_key" in log.keys)
    engine.set_zone("UTC")
    log = settle_creators(engine, settle_playback(engine, log, config), config)
    if has_variants:
        refuse_misnamed(config, log.experiments, purpose.past)
        experiments = [*log.experiments, *purpose.past, *config.experiments]
        for name, metric in config.metrics.items():
            check_keys(f"metrics.{name}.experiments", metric.experiments or (), experiments)
        check_keys("launches", [name for plan in config.plans for name in plan.launches or ()], experiments)
    questions = log.questions + about_unused_columns(engine, log, config)
    log = replace(log, dates=date_columns(engine, log, config, named), questions=questions)
    notices = [*gathered.notices]
    notices += [f"Files of an unknown type are not read: {listing(gathered.unknown, 5)}."] if gathered.unknown else []
    notices += [f"{copy} is a copy of {original}, and counts once." for copy, original in loaded.copies.items()]
    if gone := sorted({question.experiment or "" for question in config.slices} - {"", *log.experiments}):
        notices.append(f"[[slices]] asks about {listing(gone)}, which these logs do not have.")
    if log.items.unread:
        notices.append(
            f"These columns of the items are read only if a setting names them: {listing(log.items.unread)}."
        )
    offline = next(filter(None, map(offline_folder, inputs.folders)), gathered.offline)
    money = settle_money(engine, log, config)
    return Workspace(engine, inputs, config, log, carried, money, notices, gathered.unknown, catalogue, offline, named)
