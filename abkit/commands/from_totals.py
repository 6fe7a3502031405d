"""Analyse tables of totals, alone or beside orders."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace

from abkit.analysis.experiment import analyse
from abkit.choices import Ask, Question
from abkit.clock import day_name, day_sql, local
from abkit.commands.inputs import Inputs
from abkit.commands.workspace import Purpose, Runtime, TotalsInput, Workspace, open_input
from abkit.config.planned import refuse_misnamed
from abkit.config.settings import Config
from abkit.engine.duck import open_duckdb
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotComparable, NotUnderstood, listing, setting
from abkit.events.duplicates import DUPLICATE
from abkit.events.ledger import LATER
from abkit.events.view import define_events
from abkit.model.summary import Summary
from abkit.model.totals_table import TotalsRow
from abkit.progress import Step
from abkit.results.analysis import Analysis, InputFile, Ledger, NotAnalysed
from abkit.schema.deciding import experiment_choices
from abkit.schema.resolve import kind_choice
from abkit.schema.strict import label_key
from abkit.totals.rows import ReadTotals, read_totals
from abkit.totals.sheets import open_sheets
from abkit.totals.summaries import measure_table
from abkit.version import VERSION


@contextmanager
def open_any(
    inputs: Inputs, config: Config, runtime: Runtime, step: Step, purpose: Purpose
) -> Iterator[Workspace | ReadTotals]:
    """A log in an engine, or the totals, whichever the input holds."""
    with open_input(inputs, config, runtime, step, purpose) as opened:
        yield _read(opened, config, purpose.past) if isinstance(opened, TotalsInput) else opened


def totals_in(inputs: Inputs, config: Config) -> ReadTotals | None:
    """None if the input is something else."""
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(open_input(inputs, config, Runtime(), lambda _: None, Purpose()))
        except NotUnderstood:
            return None
        return _read(opened, config, ()) if isinstance(opened, TotalsInput) else None


def _read(given: TotalsInput, config: Config, past: Collection[str]) -> ReadTotals:
    with open_duckdb() as engine:
        totals = read_totals(engine, open_sheets(engine, given.files, given.bases, config), config)
    refuse_misnamed(config, {row.experiment for row in totals.table.rows}, past)
    totals = replace(totals, warnings=(*totals.warnings, *given.notices))
    return _with_orders(totals, given.open_orders, config) if given.open_orders else totals


def _with_orders(
    totals: ReadTotals, open_orders: Callable[[], AbstractContextManager[Workspace]], config: Config
) -> ReadTotals:
    table = totals.table
    if table.cumulative or table.segments or not table.dated:
        raise InputError(
            f"{table.where}: beside orders, the totals must be one row for each variant, or variant and date."
        )
    with open_orders() as space:
        engine = space.engine
        log = space.log
        define_events(engine, log, space.carried, space.money, None, ())
        [(first, last)] = engine.rows("SELECT min(time_us), max(time_us) FROM events")
        if first is None or space.money.mixed(first, last + 1):
            raise InputError(f"{log.where}: has no usable order, or mixes currencies. Check it, or set currency.rates.")
        day = "NULL" if table.rows[0].day is None else day_sql("time_us", config.time_zone, first, last)
        sums = engine.rows(query_sql("metrics/order_totals", day=day))
        buyers = engine.rows(query_sql("diagnostics/buyers_in_both"))
        fates = engine.rows("SELECT source, problem, count(*) FROM log_rows WHERE slot = 1 GROUP BY 1, 2")
        questions = [question for question in log.questions if question.holds]
        sources = {source.id: source for source in log.loaded.sources}
        has_revenue = log.filled.get("purchase", Counter())["revenue"]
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
    aside = totals.set_aside.copy()
    files = Counter[int]()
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
    duplicates = aside.pop(DUPLICATE, 0)
    lost = (aside - totals.set_aside).total()
    if lost > 0.01 * files.total():
        reasons = listing(f"{reason}: {count:,}" for reason, count in (aside - totals.set_aside).items())
        raise InputError(
            f"{log.where}: over 1% of the orders cannot be used ({reasons})."
            " Export both tables for the same days and variants."
        )
    listed = [InputFile(sources[n].label, sources[n].bytes, count + sources[n].unparsed) for n, count in files.items()]
    in_both = {
        name: (mixed, everyone)
        for name in names
        for of_buyers, mixed, everyone in buyers
        if key(of_buyers, "", 0) == key(name, "", 0)
    }
    notes = [note for note in log.mappings if not note.startswith(tuple(file.name for file in totals.files))]
    return replace(
        totals,
        table=replace(table, in_both=in_both),
        files=[*totals.files, *listed],
        set_aside=+aside,
        duplicates=totals.duplicates + duplicates,
        notes=totals.notes + notes,
        questions=tuple(questions),
    )


def analyse_totals(
    totals: ReadTotals,
    config: Config,
    with_priors: Callable[[Summary], Summary],
    only: str | None,
    control: str | None,
    until: int | None,
    as_of: bool = False,
) -> Analysis:
    """With `as_of`, rows from `until` on are left out as if they had not arrived yet."""
    measured = measure_table(totals.table, config, only, control, until)
    not_analysed = [
        NotAnalysed(name, str(reason), day_name(reason.last_day) if reason.last_day else None)
        for name, reason in measured.not_comparable.items()
        if reason.last_day is not None
    ]
    if not measured.summaries and not (as_of and not_analysed):
        raise next(iter(measured.not_comparable.values()), NotComparable(f"{totals.table.where}: counts nobody."))
    aside = totals.set_aside + measured.set_aside
    read = sum(file.rows for file in totals.files) - (aside.pop(LATER, 0) if as_of else 0)
    summaries = [_with_questions(summary, totals, control) for summary in measured.summaries]
    return Analysis(
        rows=Ledger(read, read - totals.duplicates - aside.total(), 0, totals.duplicates, dict(sorted(aside.items()))),
        experiments=[analyse(with_priors(summary)) for summary in summaries],
        alpha=config.statistics.alpha,
        currency=config.currency.report,
        until=None if until is None else local(until, config.time_zone).isoformat(),
        mappings=totals.notes,
        notices=["[[slices]] are not answered, since they need a row for each event or user."] if config.slices else [],
        files=totals.files,
        version=VERSION,
        not_analysed=not_analysed,
        warnings=[*totals.warnings],
        choices=[kind_choice("totals", config), *totals.choices, *experiment_choices(summaries, config, control)],
    )


def _with_questions(summary: Summary, totals: ReadTotals, control: str | None) -> Summary:
    """Where rows are variants for want of a column, the order of the rows is all that tells the control."""
    design = summary.design
    questions = totals.questions
    is_by_order = any(choice.subject == "variants" and choice.basis == "guessed" for choice in totals.choices)
    if is_by_order and not (control or design.plan.control):
        ask = Ask("experiment.control", ("control", "row 2"))
        text = "No column names the variants, so each experiment's first row is called control, and the next row 2."
        questions += (Question(text, f"If the first is the control, add {setting(ask.setting, 'control')}.", (ask,)),)
    return replace(summary, diagnostics=replace(summary.diagnostics, questions=questions))
