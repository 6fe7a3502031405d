"""What the sums of a table of totals are divided by: its base, and what its own rates show."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from abkit.choices import Choice
from abkit.errors import NeedsSetting, listing, setting
from abkit.names import plain_name
from abkit.schema import total_names
from abkit.schema.total_columns import Layout, base_candidates, layout_of
from abkit.stats.counts import independence
from abkit.totals.cells import Cells

SETTING, DAY = "input.totals", "day"
# Below this p-value, two days did not have the same split.
UNLIKE = 0.0005
MIN_DAYS = 5
# A rate shows how it was worked out only if its rounding moves it by no more than this share.
ROUNDING = 0.02


def column(rows: Iterable[Cells], name: str) -> list[float]:
    return [value for row in rows if isinstance(value := row.get(f"x_{name}"), int | float)]


def whole_columns(rows: Sequence[Cells], names: Iterable[str]) -> list[str]:
    return [name for name in names if all(value % 1 == 0 for value in column(rows, name))]


def choose_base(rows: Sequence[Cells], amounts: Sequence[str], named: str | None, where: str) -> tuple[Layout, Choice]:
    """`named` is the base that the settings give."""
    by_size = sorted(amounts, key=lambda name: -sum(column(rows, name)))
    people, shown = base_candidates(by_size)
    clickable = next(filter(total_names.is_impressions, shown), next(iter(shown), None))
    bare = layout_of(amounts, None, None)
    days = [DAY] if "day" in rows[0] and bare.sums and not bare.statistics else []
    options = [*dict.fromkeys([*people, *shown, *(name for name in by_size if name in bare.sums), *days])]
    base = plain_name(named) if named else _evident_base(rows, people, shown, options, where)
    if base in amounts and base in shown:
        layout = layout_of(amounts, None, base)
    elif base in amounts:
        layout = layout_of(amounts, base, clickable)
    elif days and total_names.means_a_day(base):
        base = DAY
        layout = replace(layout_of(amounts, None, clickable), base=clickable or options[0], daily=True)
    else:
        message = f"{where}: {SETTING} is '{named}', which is no column of numbers. Choose from: {listing(options)}."
        raise NeedsSetting(message, SETTING, options)
    return layout, Choice("base of the totals", base, "set" if named else "certain", SETTING)


def _evident_base(
    rows: Sequence[Cells], people: Sequence[str], shown: Sequence[str], options: Sequence[str], where: str
) -> str:
    """The one column that is named like users or, failing that, like impressions. Candidates come largest first."""
    if not people and not shown:
        raise NeedsSetting(
            f"{where}: holds totals, but no column is named like a count of users or impressions (found:"
            f" {listing(options)}). Name it, as in {setting(SETTING, 'COLUMN')}.",
            SETTING,
            options,
        )
    users = [name for name in people if not total_names.is_audience(name)]
    if people and not users:
        raise _audience_question(rows, people[0], shown, options, where)
    specific = [name for name in shown if not total_names.is_bare_count(name)]
    largest, *others = users or specific or shown
    rivals = [name for name in others if column(rows, name) != column(rows, largest)]
    if not rivals:
        return largest
    # Whoever was assigned is among the users of every other count.
    holds_all = all((row.get(f"x_{largest}") or 0) >= (row.get(f"x_{name}") or 0) for row in rows for name in rivals)
    raise NeedsSetting(
        f"{where}: {listing([largest, *rivals])} could each be what the totals are divided by. Name the one that was"
        f" split between the variants, as in {setting(SETTING, largest)}.",
        SETTING,
        [largest, *rivals],
        sure=bool(users) and holds_all,
    )


def _audience_question(
    rows: Sequence[Cells], audience: str, shown: Sequence[str], options: Sequence[str], where: str
) -> NeedsSetting:
    if DAY in options and all(split_swings(_daily_splits(rows, name)) for name in (audience, *shown)):
        return NeedsSetting(
            f"{where}: {audience} is no count of assigned users: its split between the variants changes from day to day"
            f" far beyond chance. To compare the means of a day, add {setting(SETTING, DAY)}; or name the column to"
            " divide by.",
            SETTING,
            [*dict.fromkeys([DAY, *options])],
            sure=True,
        )
    return NeedsSetting(
        f"{where}: {audience} may count the users who were assigned, or those whom a campaign reached. If they were"
        f" assigned, add {setting(SETTING, audience)}; if not, choose from: {listing(options[1:])}.",
        SETTING,
        options,
    )


def _daily_splits(rows: Sequence[Cells], name: str) -> list[list[int]]:
    """The count of each variant, on the days that have them all."""
    days: dict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        days[row["day"]][row["variant"]] += round(sum(column([row], name)))
    variants = sorted({row["variant"] for row in rows})
    splits = [[days[day][variant] for variant in variants] for day in sorted(days)]
    return [split for split in splits if min(split) > 0]


def split_swings(splits: Sequence[list[int]]) -> bool:
    """Whether most days have another split than the day before, both up and down. A ramp goes one way."""
    rises = []
    for before, after in itertools.pairwise(splits):
        p_value = independence([before, after])
        if p_value is not None and p_value < UNLIKE:
            rises.append(after[0] / sum(after) > before[0] / sum(before))
    return len(splits) >= MIN_DAYS and len(rises) > len(splits) / 2 and len(set(rises)) == 2


def with_ratios(rows: Sequence[Cells], layout: Layout) -> Layout:
    """A column that is one column over another is a rate, whatever its name, and must not be added up."""
    counts = whole_columns(rows, layout.summed)
    fractions = [name for name in layout.sums if name not in counts and name != layout.base]
    pairs = [(top, bottom) for bottom in counts for top in layout.summed if top != bottom]
    ratios = {}
    for name in (*fractions, *layout.named_rates):
        if pair := next((pair for pair in pairs if name not in pair and _is_ratio(rows, name, *pair)), None):
            ratios[name] = pair
    return replace(
        layout,
        sums=[name for name in layout.sums if name not in ratios],
        rates={count: rate for count, rate in layout.rates.items() if rate not in ratios},
        ratios={name: pair for name, pair in ratios.items() if pair[0] not in ratios},
    )


def _is_ratio(rows: Sequence[Cells], name: str, top: str, bottom: str) -> bool:
    """As a fraction or a percentage, on every row that has all three."""

    def fits(scale: int) -> bool:
        matched = 0
        for row in rows:
            values = [value for part in (name, top, bottom) for value in column([row], part)]
            if len(values) == 3 and values[2]:
                if not is_rounded(values[0], scale * values[1] / values[2]):
                    return False
                matched += values[0] != 0
        return matched >= 2

    return fits(1) or fits(100)


def is_rounded(written: float, exact: float) -> bool:
    digits = next((digits for digits in range(8) if abs(round(written, digits) - written) < 1e-12), 8)
    return abs(written - exact) <= min(0.501 * 10**-digits, ROUNDING * abs(exact))
