"""Analyse tables of totals, alone or beside orders."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from abkit.analysis.experiment import analyse
from abkit.clock import day_name, day_sql, local
from abkit.commands.inputs import Inputs
from abkit.commands.workspace import Runtime, Workspace, open_logs
from abkit.config.settings import Config
from abkit.engine.duck import open_duckdb
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotComparable, NotUnderstood, listing
from abkit.events.duplicates import DUPLICATE
from abkit.events.gathering import gathering
from abkit.events.ledger import LATER
from abkit.events.load import fetch
from abkit.events.orders import order_warnings
from abkit.events.pushdown import Reach
from abkit.events.view import define_events
from abkit.model.summary import Summary
from abkit.model.totals import TotalsRow
from abkit.progress import Step
from abkit.read.formats import is_spark_frame
from abkit.results.analysis import Analysis, InputFile, Ledger, NotAnalysed
from abkit.schema.strict import label_key
from abkit.totals.rows import ReadTotals, read_totals
from abkit.totals.sheets import find_totals
from abkit.totals.summaries import measure_table
from abkit.version import VERSION


def is_orders_only(space: Workspace) -> bool:
    """Then a sheet or table that was passed over may hold the visitors."""
    passed_over = any(not source.stored for source in space.log.loaded.sources)
    return passed_over and space.log.filled.keys() <= {"purchase", "refund"}


def totals_in(inputs: Inputs, config: Config, runtime: Runtime, outputs: Collection[Path]) -> ReadTotals | None:
    """None if the input is something else."""
    if any(is_spark_frame(frame) for _, frame in inputs.others):
        return None
    with gathering(inputs.paths, inputs.others, config, outputs, Reach(), None) as logs, open_duckdb() as engine:
        try:
            sheets, has_orders = find_totals(engine, fetch(logs.files, engine.scratch)[0], config)
        except NotUnderstood:
            return None
        try:
            found = read_totals(engine, sheets, config) if sheets else None
            return _with_orders(found, inputs, config, runtime, outputs) if found and has_orders else found
        except NotUnderstood as error:
            # The advice that goes with this kind of error is for logs of users.
            raise InputError(str(error)) from None


def _with_orders(
    found: ReadTotals, inputs: Inputs, config: Config, runtime: Runtime, outputs: Collection[Path]
) -> ReadTotals:
    table, base = found.table, found.table.people or found.table.shown
    if table.cumulative or table.segments or not table.dated:
        raise InputError(
            f"{table.where}: beside orders, the totals must be one row for each variant, or variant and date."
        )
    own = msgspec.structs.replace(config, input=msgspec.structs.replace(config.input, totals=base), experiments={})
    with open_logs(inputs, own, replace(runtime, db=None), lambda _: None, outputs) as space:
        engine, log = space.engine, space.log
        define_events(engine, log, space.carried, space.money, None, ())
        [(first, last)] = engine.rows("SELECT min(time_us), max(time_us) FROM events")
        if first is None or space.money.mixed(first, last + 1):
            raise InputError(f"{log.where}: has no usable order, or mixes currencies. Check it, or set currency.rates.")
        day = "NULL" if table.rows[0].day is None else day_sql("time_us", config.time_zone, first, last)
        sums, buyers = engine.rows(query_sql("order_totals", day=day)), engine.rows(query_sql("buyers_in_both"))
        fates = engine.rows("SELECT source, problem, count(*) FROM log_rows WHERE slot = 1 GROUP BY 1, 2")
        warnings = order_warnings(engine, log, False, seek_amounts=False)
        sources, has_revenue = (
            {source.id: source for source in log.loaded.sources},
            log.filled.get("purchase", Counter())["revenue"],
        )
    names = {row.experiment for row in table.rows}

    def key(experiment: str, variant: str | None, day: int | None) -> tuple[str, str, int | None]:
        return label_key(experiment) if len(names) > 1 else "", label_key(variant or ""), day

    rows: dict[tuple[str, str, int | None], TotalsRow] = {
        key(row.experiment, row.variant, row.day): row for row in table.rows
    }
    if len(rows) < len(table.rows):
        raise InputError(
            f"{table.where}: beside orders, a variant needs one row in all, or one for each date. Add dates."
        )
    for row in rows.values():
        row.sums |= {"orders": 0} | ({"revenue": 0} if has_revenue else {})
    aside, files = found.set_aside.copy(), Counter[int]()
    for experiment, variant, when, orders, revenue, lines in sums:
        if not (total := rows.get(key(experiment, variant, when))):
            aside["an order of a day or variant that the totals lack"] += lines
            continue
        total.sums |= {"orders": total.sums["orders"] + orders} | (
            {"revenue": total.sums["revenue"] + float(revenue or 0)} if has_revenue else {}
        )
        total.lines += lines
    for source, problem, count in fates:
        files[source] += count
        aside.update({problem: count} if problem else {})
    aside.update({"row does not parse": sum(source.unparsed for source in sources.values())})
    duplicates, lost = aside.pop(DUPLICATE, 0), (aside - found.set_aside).total()
    if lost > 0.01 * files.total():
        reasons = listing(f"{reason}: {count:,}" for reason, count in (aside - found.set_aside).items())
        raise InputError(
            f"{log.where}: over 1% of the orders cannot be used ({reasons})."
            " Export both tables for the same days and variants."
        )
    listed = [InputFile(sources[n].label, sources[n].bytes, count + sources[n].unparsed) for n, count in files.items()]
    in_both = {
        name: (mixed, everyone)
        for name in names
        for own, mixed, everyone in buyers
        if key(own, "", 0) == key(name, "", 0)
    }
    return ReadTotals(
        replace(table, in_both=in_both),
        [*found.files, *listed],
        +aside,
        found.duplicates + duplicates,
        found.notes + [note for note in log.mappings if not note.startswith(tuple(own.name for own in found.files))],
        tuple(warnings),
    )


def analyse_totals(
    found: ReadTotals,
    config: Config,
    with_priors: Callable[[Summary], Summary],
    only: str | None,
    control: str | None,
    until: int | None,
    as_of: bool = False,
) -> Analysis:
    """With `as_of`, rows from `until` on are left out as if they had not arrived yet."""
    measured = measure_table(found.table, config, only, control, until)
    not_analysed = [
        NotAnalysed(name, str(reason), day_name(reason.last_day) if reason.last_day else None)
        for name, reason in measured.not_comparable.items()
        if reason.last_day is not None
    ]
    if not measured.summaries and not (as_of and not_analysed):
        raise next(iter(measured.not_comparable.values()), NotComparable(f"{found.table.where}: counts nobody."))
    aside = found.set_aside + measured.set_aside
    read = sum(own.rows for own in found.files) - (aside.pop(LATER, 0) if as_of else 0)
    return Analysis(
        rows=Ledger(read, read - found.duplicates - aside.total(), 0, found.duplicates, dict(sorted(aside.items()))),
        experiments=[analyse(with_priors(own)) for own in measured.summaries],
        alpha=config.statistics.alpha,
        currency=config.currency.report,
        until=None if until is None else local(until, config.time_zone).isoformat(),
        mappings=found.notes,
        files=found.files,
        version=VERSION,
        not_analysed=not_analysed,
        warnings=[*found.warnings],
    )


@contextmanager
def open_input(
    inputs: Inputs, config: Config, runtime: Runtime, step: Step, outputs: Collection[Path] = (), **options: Any
) -> Iterator[Workspace | ReadTotals]:
    """As `open_logs`, unless the input turns out to be totals."""
    with ExitStack() as stack:
        if config.input.totals and (totals := totals_in(inputs, config, runtime, outputs)):
            found: Workspace | ReadTotals = totals
        else:
            try:
                found = stack.enter_context(open_logs(inputs, config, runtime, step, outputs, **options))
            except NotUnderstood:
                if not (totals := totals_in(inputs, config, runtime, outputs)):
                    raise
                found = totals
        if isinstance(found, Workspace) and is_orders_only(found):
            found = totals_in(inputs, config, runtime, outputs) or found
        yield found
