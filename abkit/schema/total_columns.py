"""What each column of a table of totals holds, by its name."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from abkit.names import key, plain_name, words_of
from abkit.schema import vocabulary
from abkit.schema.matching import Vocabulary
from abkit.schema.total_bases import bases
from abkit.schema.total_names import holds_money, singular_words

LABELS: Vocabulary = {
    "variant": vocabulary.COLUMNS["variant"],
    "experiment": vocabulary.COLUMNS["experiment"],
    "timestamp": ("date day dt ds", "event_date snapshot_date as_of timestamp datetime time"),
    "elapsed": ("time_since_start days_since_start day_number day_index days_elapsed",),
    "metric": ("metric metric_name kpi", "metric_id measure"),
}
_STATISTICS = {
    "mean": "mean|avg|average",
    "sd": "sd|std|stdev|stddev|std_dev|standard_deviation|st_dev",
    "variance": "variance|var",
    "error": "se|sem|stderr|std_err|std_error|standard_error",
}
_SIDES = {"c": 0, "control": 0, "ctrl": 0, "t": 1, "treatment": 1, "test": 1}
# Numbers that are worked out from the others, or are no amount.
_DERIVED = (
    r"(.*_)?(id|index|week|month|year|significance|confidence|lift|uplift|pvalue|p_value|p|z|rank|winner|median|min|max"
    r"|ci|low|high|lower|upper|aov|arpu|rpv|rpu|cpc|cpm|cpa|roas)|.*_per_.*|unnamed.*"
)
_RATE = r"(?:(.+?)_)??(?:rate|pct|percent|percentage|ratio|share)(?:_pct|_percent|_percentage)?|ctr|cvr|cr"
_EXPERIMENT = r"(.*_)?(test|abtest|experiment)_(id|name|key)"


def knows(name: str) -> bool:
    return vocabulary.knows_column(name) or any(bases([name])) or key(name) in ("metric", "mean", "sd", "variance")


def experiment_column(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if re.fullmatch(_EXPERIMENT, plain_name(name))][:1]


def sides_of(columns: Collection[str]) -> dict[str, tuple[str, str]]:
    """Each name that has a column for the control and one for the treatment, as count_c and count_t."""
    by_name: dict[str, dict[int, str]] = {}
    for column in columns:
        first, *rest = words = plain_name(column).split("_")
        for side, others in ((words[-1], words[:-1]), (first, rest)):
            if side in _SIDES and others:
                by_name.setdefault("_".join(others), {})[_SIDES[side]] = column
    return {name: (sides[0], sides[1]) for name, sides in by_name.items() if len(sides) == 2}


@dataclass(frozen=True)
class Layout:
    """Of a table's numbers, by their plain names: the two bases, the other `sums`, and the `statistics` of each metric.

    `base` gives each row its size, and divides the sums unless they are compared as `daily` means. A long table's
    statistics belong to the metric "". Of the `named_rates`, `rates` has those that stand for a count that is not
    given. `ratios` has the numerator and denominator of each column whose values show them.
    """

    people: str | None
    shown: str | None
    base: str
    sums: list[str]
    statistics: dict[str, dict[str, str]]
    named_rates: list[str]
    rates: dict[str, str]
    ratios: dict[str, tuple[str, str]] = field(default_factory=dict)
    daily: bool = False

    @property
    def summed(self) -> list[str]:
        """The base comes first."""
        return [*dict.fromkeys(filter(None, (self.base, self.people, self.shown, *self.sums)))]

    @property
    def used(self) -> list[str]:
        stated = [name for columns in self.statistics.values() for name in columns.values()]
        return [*self.summed, *stated, *self.rates.values()]


def _statistics(numbers: Iterable[str]) -> dict[str, dict[str, str]]:
    statistics: dict[str, dict[str, str]] = {}
    for name in numbers:
        for kind, words in _STATISTICS.items():
            if match := re.fullmatch(f"(?:(.+?)_)?(?:{words})", name) or re.fullmatch(f"(?:{words})_(.+)", name):
                statistics.setdefault(match[1] or "", {})[kind] = name
                break
    return statistics


def _without_statistics(numbers: Collection[str]) -> list[str]:
    stated = {name for columns in _statistics(numbers).values() for name in columns.values()}
    return [name for name in numbers if name not in stated]


def base_candidates(numbers: Collection[str]) -> tuple[list[str], list[str]]:
    """The counts of people, and those of impressions or sessions. Beside a mean, a bare `count` is of people."""
    people, shown = bases(_without_statistics(numbers))
    if "count" in shown and _statistics(numbers) and not people:
        return ["count"], [name for name in shown if name != "count"]
    return people, shown


def _counted_by(name: str) -> str | None:
    """The count that a rate stands for, or None if the name is not a rate's."""
    match = re.fullmatch(_RATE, name)
    if not match and {"pct", "percent", "percentage"}.isdisjoint(words_of(name)):
        return None
    subject = match and match[1]
    return (
        "clicks"
        if "ctr" in (name, subject) or subject in ("click_through", "clickthrough")
        else subject or "conversion"
    )


def _is_given(count: str, sums: Collection[str]) -> bool:
    """Whatever a table counts may be what it calls a conversion."""
    if singular_words(count) in (["conversion"], ["conv"], ["cvr"], ["cr"]):
        return not all(map(holds_money, sums))
    return any(set(singular_words(count)) <= set(singular_words(name)) for name in sums)


def layout_of(numbers: Collection[str], people: str | None, shown: str | None) -> Layout:
    others = [name for name in _without_statistics(numbers) if name not in (people, shown)]
    amounts = [name for name in others if not re.fullmatch(_DERIVED, name)]
    counts = {name: count for name in amounts if (count := _counted_by(name))}
    sums = [name for name in amounts if name not in counts]
    lacking = {count: rate for rate, count in counts.items() if not _is_given(count, sums)}
    return Layout(people, shown, people or shown or "", sums, _statistics(numbers), [*counts], lacking)
