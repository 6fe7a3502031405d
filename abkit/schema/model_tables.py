"""What the columns mean in a table with a row for each model: its offline values beside its online ones."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from abkit.names import key, plain_name, words_of
from abkit.schema.directions import offline_direction, online_direction
from abkit.schema.total_bases import bases

LABELS = {
    "experiment": ("experiment", "experiment_name experiment_id test test_name"),
    "variant": ("model", "variant", "model_name", "algorithm", "ranker", "arm", "variant_name", "method", "system"),
}
# No table of totals has a column with one of these words.
_RANKING = {"auc", "gauc", "ndcg", "dcg", "mrr", "map", "recall", "precision", "logloss", "rmse"}
_DAYS = {"date", "day", "dt", "week"}
_ERROR = r"(.+)_(se|stderr|std_error|standard_error)"
_COUNTED = {"clicks": "ctr", "conversions": "conversion"}


@dataclass(frozen=True)
class Online:
    """A metric in the `column`, which is a count to be divided by its `base` unless it `is_rate`."""

    column: str
    base: str | None
    is_rate: bool
    error: str | None


def is_ranking_metric(name: str) -> bool:
    words = {re.sub(r"\d+$", "", word) for word in words_of(name)} | {key(name)}
    return bool(words & _RANKING) and offline_direction(_subject(name)) != "neither"


def lists_models(names: Collection[str]) -> bool:
    keys = {*map(key, names)}
    has_models = any(key(name) in keys for name in LABELS["variant"])
    return has_models and keys.isdisjoint(_DAYS) and any(map(is_ranking_metric, names)) and bool(online_columns(names))


def _subject(heading: str) -> str:
    return re.sub(r"(?i)\b(offline|online)[\W_]*|\(?%\)?", "", heading.replace("_", " ")).strip()


def metric_name(heading: str) -> str:
    name, at, depth = _subject(heading).partition("@")
    return plain_name(name) + at + depth.strip()


def _is_offline(heading: str) -> bool:
    if said := re.search("offline|online", heading.lower()):
        return said[0] == "offline"
    subject = _subject(heading)
    is_either = online_direction(subject) != "neither" and "coverage" not in subject.lower()
    return is_ranking_metric(heading) or (offline_direction(subject) != "neither" and not is_either)


def offline_columns(names: Collection[str]) -> dict[str, str]:
    """By metric. An online and an offline CTR are two."""
    columns = [name for name in names if _is_offline(name) and not re.fullmatch(_ERROR, plain_name(name))]
    return {metric_name(name).replace("ctr", "offline_ctr"): name for name in columns}


def online_columns(names: Collection[str]) -> dict[str, Online]:
    """By metric. Clicks are of impressions, and any other count is of users, where the table has both."""
    people, shown = bases(names)
    errors = {metric_name(match[1]): name for name in names if (match := re.fullmatch(_ERROR, plain_name(name)))}
    metrics: dict[str, Online] = {}
    for name in names:
        subject = metric_name(name)
        is_known = online_direction(subject) != "neither" or "online" in name.lower()
        if name in (*people, *shown, *errors.values()) or _is_offline(name) or not is_known:
            continue
        metric = _COUNTED.get(subject, subject)
        base = next(iter([*shown, *people] if metric == "ctr" else [*people, *shown]), None)
        is_count = subject in _COUNTED or subject in ("orders", "purchases")
        if (is_count and base) or (not is_count and metric not in metrics):
            metrics[metric] = Online(name, base, not is_count, errors.get(subject))
    return metrics


def is_share(metric: str) -> bool:
    """Whether a rate of this name is a share of its base."""
    return metric in ("ctr", "cvr", "conversion") or words_of(metric)[-1] in ("rate", "ctr")


def is_total(metric: str) -> bool:
    """Whether an amount of this name grows with the arm's size."""
    return metric in ("revenue", "gmv", "sales", "spend", "watch_time", "total_revenue")
