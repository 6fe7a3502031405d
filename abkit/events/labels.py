"""Settle the names of events, experiments and variants, from a count of each combination."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from abkit.config.settings import Config
from abkit.engine.base import Engine, Row
from abkit.engine.files import query_sql
from abkit.errors import InputError, listing
from abkit.events.keys import KEY_OF, MAX_CONTEXTS
from abkit.events.projection import COUNTED_LABELS
from abkit.quoting import case, literal
from abkit.schema.events import Events, resolve_events

MAX_VARIANTS = 100
MAX_EXPERIMENTS = 500
DEFAULT_EXPERIMENT = "experiment"
COUNTED = ("user_id", "time_us", "time_text", "item_id", "impression_id", "position", "event_id", "order_id", "revenue")
COUNTED_WATCHES = ("watch_pct", "watch_time")


@dataclass(frozen=True)
class Labels:
    """`filled[event][column]` counts the rows of an event with a value in the column; the column "rows" counts all."""

    event: str
    event_name: str
    experiment: str
    variant: str
    experiments: list[str]
    variants: dict[str | None, set[str]]
    filled: dict[str, Counter[str]]
    inferred: list[str]
    entry_names: int
    events: Events

    @property
    def timed(self) -> bool:
        return bool(self.total("time_us") or self.total("time_text"))

    def total(self, column: str) -> int:
        return sum(counts[column] for counts in self.filled.values())


def too_many_labels(where: str) -> InputError:
    return InputError(
        f"{where}: over {MAX_EXPERIMENTS} experiments, or {MAX_CONTEXTS:,} combinations of event, experiment"
        " and variant. Check columns.experiment and columns.event."
    )


def _count_combinations(engine: Engine, column: Callable[[str], str]) -> list[Row]:
    """Each event, experiment and variant, with its rows and then their values in each counted column."""
    counted = [
        f"nullif({column(KEY_OF[name])}, 0)" if name in KEY_OF else column(name)
        for name in (*COUNTED, *COUNTED_WATCHES)
    ]
    return engine.rows(query_sql("reading/label_counts", labels=[*map(column, COUNTED_LABELS)], counted=counted))


def settle_labels(
    engine: Engine,
    column: Callable[[str], str],
    config: Config,
    where: str,
    vendor_events: dict[str, str],
    carried: set[str],
) -> Labels:
    """`carried` are the events that other rows may hold as columns."""
    combinations = _count_combinations(engine, column)
    clean = {name: column(name) for name in COUNTED_LABELS}
    variants: dict[str | None, Counter[str]] = defaultdict(Counter)
    for _, experiment, variant, rows, *_ in combinations:
        if variant is not None:
            variants[experiment][variant] += rows
    for seen in variants.values():
        if len(seen) > MAX_VARIANTS:
            raise InputError(f"{where}: over {MAX_VARIANTS} variants ({listing(seen, 4)}). Check columns.variant.")
    named = sorted({row[1] for row in combinations} - {None})
    if len(named) > MAX_EXPERIMENTS:
        raise too_many_labels(where)

    by_name: dict[str, Counter[str]] = defaultdict(Counter)
    for event, _, _, *counts in combinations:
        by_name[event or ""].update(dict(zip(("rows", *COUNTED, *COUNTED_WATCHES), counts, strict=True)))
    splits = {
        (event, experiment, variant): rows for event, experiment, variant, rows, *_ in combinations if event and variant
    }
    meaning = resolve_events({name: by_name[name] for name in by_name if name}, config, vendor_events, carried, splits)
    events, spellings = meaning.kinds, _spellings(sum(variants.values(), Counter()), variants)
    filled: dict[str, Counter[str]] = defaultdict(Counter)
    for name, counts_of_name in by_name.items():
        filled[events.get(name, name)].update(counts_of_name)
    inferred = meaning.notes + [f"The variant '{name}' is read as '{usual}'." for name, usual in spellings.items()]
    named = named or [DEFAULT_EXPERIMENT]
    experiment = clean["experiment"] if len(named) > 1 else literal(named[0])
    if len(named) > 1 and None in variants:
        inferred.append("Rows with a variant but no experiment count as activity in each of the user's experiments.")
    return Labels(
        case(clean["event"], {name: literal(event) for name, event in events.items()}, clean["event"]),
        clean["event"],
        experiment,
        case(clean["variant"], {name: literal(usual) for name, usual in spellings.items()}, clean["variant"]),
        named if variants else [],
        {name: set(seen) for name, seen in variants.items()},
        dict(filled),
        inferred,
        sum(events.get(name, name) == "assignment" for name in {row[0] for row in combinations}),
        meaning,
    )


def _spellings(rows: Counter[str], variants: dict[str | None, Counter[str]]) -> dict[str, str]:
    """Within an experiment, `Control` and `control` are one variant, under its commonest spelling."""
    spellings = {}
    for seen in variants.values():
        usual: dict[str, str] = {}
        for name in sorted(seen.keys() | variants.get(None, {}).keys(), key=lambda name: (-rows[name], name)):
            if usual.setdefault(name.casefold(), name) != name:
                spellings[name] = usual[name.casefold()]
    return dict(sorted(spellings.items()))
