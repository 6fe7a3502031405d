"""What each column of a table of totals holds, by its name."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from abkit.names import key, plain_name
from abkit.schema import vocabulary
from abkit.schema.matching import Vocabulary
from abkit.schema.totals import bases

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
SUMMING = re.compile(r"(grand |sub-?)?totals?:?|all|overall|sum", re.I)
_SIDES = {"c": 0, "control": 0, "ctrl": 0, "t": 1, "treatment": 1, "test": 1}
# Numbers that are worked out from the others, or are no amount.
_DERIVED = (
    r"(.*_)?(id|index|week|month|year|significance|confidence|lift|uplift|pvalue|p_value|p|z|rank|winner|median|min|max"
    r"|ci|low|high|lower|upper|aov|arpu|rpv|rpu|cpc|cpm|cpa|roas)|.*_per_.*|unnamed.*"
)
_RATE = r"(.*?)_?(?:rate|pct|percent|ratio|share)(?:_pct|_percent)?|ctr|cvr|cr"


def knows(name: str) -> bool:
    return vocabulary.knows_column(name) or any(bases([name])) or key(name) in ("metric", "mean", "sd", "variance")


def experiment_column(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if re.fullmatch(r".*(test|experiment)_(id|name|key)", plain_name(name))][:1]


def sides_of(columns: Collection[str]) -> dict[str, tuple[str, str]]:
    """Each name that has a column for the control and one for the treatment, as count_c and count_t."""
    found: dict[str, dict[int, str]] = {}
    for column in columns:
        first, *rest = words = plain_name(column).split("_")
        for side, others in ((words[-1], words[:-1]), (first, rest)):
            if side in _SIDES and others:
                found.setdefault("_".join(others), {})[_SIDES[side]] = column
    return {name: (own[0], own[1]) for name, own in found.items() if len(own) == 2}


@dataclass(frozen=True)
class Layout:
    """Of a table's numbers, by their plain names: the two bases, the other `sums`, and the `statistics` of each metric.

    A long table's statistics belong to the metric "". `rates` stand for a count that is not given.
    """

    people: str | None
    shown: str | None
    sums: list[str]
    statistics: dict[str, dict[str, str]]
    rates: dict[str, str]


def layout_of(numbers: Collection[str], base: str | None) -> Layout:
    """`base` is the column that the settings name."""
    statistics: dict[str, dict[str, str]] = {}
    for name in numbers:
        for kind, words in _STATISTICS.items():
            if found := re.fullmatch(f"(?:(.+?)_)?(?:{words})", name) or re.fullmatch(f"(?:{words})_(.+)", name):
                statistics.setdefault(found[1] or "", {})[kind] = name
                break
    rest = [name for name in numbers if not any(name in own.values() for own in statistics.values())]
    people, shown = bases(rest)
    if "count" in shown and statistics and not people:
        people, shown = ["count"], [name for name in shown if name != "count"]
    if base in rest and base not in shown:
        people = [base]
    amounts = [name for name in rest if name not in (*people[:1], *shown[:1]) and not re.fullmatch(_DERIVED, name)]
    rates = {name: found[1] or "" for name in amounts if (found := re.fullmatch(_RATE, name))}
    rates |= {name: "" for name in amounts if name not in rates and re.search("(^|_)(pct|percent)_", name)}
    sums = [name for name in amounts if name not in rates]
    counts = {name: "clicks" if "ctr" in (name, own) else own or "conversion" for name, own in rates.items()}
    lacking = {
        own: name for name, own in counts.items() if not any(key(total).startswith(key(own)[:5]) for total in sums)
    }
    if any(name in ("cr", "cvr", "rate") or name.startswith("conv") for name in rates) and sums:
        lacking.pop("conversion", None)
    return Layout(next(iter(people), None), next(iter(shown), None), sums, statistics, lacking)
