"""Settle the names of events, experiments and variants, from a count of each combination."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from abkit.config.settings import Config, names
from abkit.engine.base import Engine, Row
from abkit.errors import InputError, listing
from abkit.events.projection import COUNTED_LABELS
from abkit.names import key
from abkit.quoting import case, literal
from abkit.read import values
from abkit.read.table import Column
from abkit.schema import vocabulary

MAX_VARIANTS = 100
MAX_EXPERIMENTS = 500
MAX_COMBINATIONS = 500_000
MAX_LISTED_CHANGES = 10
DEFAULT_EXPERIMENT = "experiment"
PROMOTIONS = "view_promotion select_promotion promotion_viewed promotion_clicked promo_view promo_click"
COUNTED = ("user_id", "time_us", "time_text", "item_id", "impression_id", "position", "event_id", "order_id", "revenue")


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

    @property
    def timed(self) -> bool:
        return bool(self.total("time_us") or self.total("time_text"))

    def total(self, column: str) -> int:
        return sum(counts[column] for counts in self.filled.values())


def _count_combinations(engine: Engine, column: Callable[[str], str]) -> tuple[list[Row], dict[str, str]]:
    """Rows of cleaned event, experiment and variant with their counts, and SQL that cleans each of the three."""
    labels = ", ".join(f"{column(name)} AS {name}" for name in COUNTED_LABELS)
    counts = ", ".join(f"count({column(name)}) AS {name}" for name in COUNTED)
    cleaned = ", ".join(values.label(Column(name), values.MISSING) for name in COUNTED_LABELS)
    found = engine.rows(f"""
        SELECT {cleaned}, * FROM (
            SELECT {labels}, count(*) AS n, {counts} FROM tidy_events GROUP BY 1, 2, 3 LIMIT {MAX_COMBINATIONS + 1}
        ) AS combinations
    """)
    sql = {}
    for place, name in enumerate(COUNTED_LABELS):
        changes = {row[3 + place]: literal(row[place]) for row in found if row[3 + place] != row[place]}
        if len(changes) > MAX_LISTED_CHANGES:
            sql[name] = values.label(Column(column(name)), values.MISSING)
        else:
            sql[name] = case(column(name), dict(sorted(changes.items())), column(name))
    return [row[:3] + row[6:] for row in found], sql


def settle_labels(
    engine: Engine, column: Callable[[str], str], config: Config, where: str, vendor_events: dict[str, str]
) -> Labels:
    found, clean = _count_combinations(engine, column)
    variants: dict[str | None, Counter[str]] = defaultdict(Counter)
    for _, experiment, variant, rows, *_ in found:
        if variant is not None:
            variants[experiment][variant] += rows
    for seen in variants.values():
        if len(seen) > MAX_VARIANTS:
            raise InputError(f"{where}: over {MAX_VARIANTS} variants ({listing(seen, 4)}). Check columns.variant.")
    named = sorted({row[1] for row in found} - {None})
    if len(named) > MAX_EXPERIMENTS or len(found) > MAX_COMBINATIONS:
        raise InputError(
            f"{where}: over {MAX_EXPERIMENTS} experiments, or {MAX_COMBINATIONS:,} combinations of event, experiment"
            " and variant. Check columns.experiment and columns.event."
        )

    events = _events({row[0] for row in found} - {None}, config, vendor_events)
    spellings = _spellings(sum(variants.values(), Counter()), variants)
    filled: dict[str, Counter[str]] = defaultdict(Counter)
    for event, _, _, rows, *present in found:
        filled[events.get(event, event or "")].update(dict(zip(("rows", *COUNTED), (rows, *present), strict=True)))
    given = {name for spelled in config.events.values() for name in names(spelled)}
    inferred = [f"The event '{name}' is read as {event}." for name, event in events.items() if name not in given]
    inferred += [f"The variant '{name}' is read as '{usual}'." for name, usual in spellings.items()]
    other = sorted(name for name in filled if name and name not in (*vocabulary.EVENTS, "profile"))
    if other:
        inferred.append(f"These events count only as activity: {listing(other, 30)}.")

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
        sum(events.get(name, name) == "assignment" for name in {row[0] for row in found}),
    )


def _events(found: set[str], config: Config, vendor_events: dict[str, str]) -> dict[str, str]:
    """The event names that stand for another. An event that the config maps gets no guessed names."""
    given = {key(name): event for event, spelled in config.events.items() for name in names(spelled)}
    usual = {name: vocabulary.usual_event(name) or vendor_events.get(name) for name in found}
    if "impression" not in usual.values():
        usual |= {name: "impression" for name in found if vocabulary.is_among(name, vocabulary.VIEWS)}
    usual |= dict.fromkeys(_beside_lists(usual, given))
    events = {}
    for name in sorted(found):
        guess = usual[name] if usual[name] not in config.events or key(name) == usual[name] else None
        if (event := given.get(key(name), guess)) and event != name:
            events[name] = event
    return events


def _beside_lists(usual: dict[str, str | None], given: dict[str, str]) -> list[str]:
    """The events of banners and other content, where the log has those of item lists. Their rates do not mix."""
    kinds = {name: given.get(key(name), kind) for name, kind in usual.items()}
    banners = [name for name in usual if vocabulary.is_among(name, PROMOTIONS)]
    chosen = any(given.get(key(name)) == "impression" for name in banners)
    lists = any(kind == "impression" and name not in banners for name, kind in kinds.items())
    content = [name for name in usual if name == "select_content" and "select_item" in usual]
    return content + (banners if lists and not chosen else [])


def _spellings(rows: Counter[str], variants: dict[str | None, Counter[str]]) -> dict[str, str]:
    """Within an experiment, `Control` and `control` are one variant, under its commonest spelling."""
    spellings = {}
    for seen in variants.values():
        usual: dict[str, str] = {}
        for name in sorted(seen.keys() | variants.get(None, {}).keys(), key=lambda name: (-rows[name], name)):
            if usual.setdefault(name.casefold(), name) != name:
                spellings[name] = usual[name.casefold()]
    return dict(sorted(spellings.items()))
