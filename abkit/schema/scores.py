"""What a log's columns say of the ranker behind it: its scores, its model, its requests and any random order."""

import re
from collections.abc import Collection, Iterable, Mapping

from abkit.config.settings import Config, check_keys, names
from abkit.errors import InputError
from abkit.names import key, plain_name
from abkit.schema.offline_tables import PROPENSITY

# The name of the model that served a request, where the log gives it no other.
SERVING = "logged"
_SCORE = (
    "(?:model_|ranker_|ranking_|rank_)?score|prediction|pred|pctr|p_ctr|p_click|predicted_ctr|click_prob(?:ability)?"
)
_MODELS = ("model", "model_name", "model_version", "model_id", "ranker", "ranker_version", "algorithm", "algo")
_REQUESTS = ("request_id", "slate_id", "recommendation_id")
_RANDOM = r"(is_|was_)?(random|randomi[sz]ed|shuffled?)(_order|_traffic|_ranking)?"
# These belong to `abkit counterfactual`.
_NO_RANKER = (*PROPENSITY, "reward_prediction", "policy_prediction")


def score_columns(extras: Mapping[str, str], config: Config, models: Collection[str]) -> dict[str, str]:
    """By model, the column with its scores. `extras` has each column's kind, and `models` are names that are known.

    Many things have a score, so a name such as review_score counts only if its first part is a known model's.
    """
    numeric = [name for name, kind in extras.items() if kind in ("integer", "number")]
    if "score" in config.columns:
        chosen = [*map(plain_name, names(config.columns["score"]))]
        check_keys("columns.score", chosen, extras)
        if text := [name for name in chosen if name not in numeric]:
            raise InputError(f"columns.score: {text[0]} holds text that is not a number. Correct those rows.")
        if len(chosen) == 1:
            return {_model_of(chosen[0]) or SERVING: chosen[0]}
        return {_model_of(name) or name: name for name in chosen}
    known = {*map(key, models)}
    has_own = any(_model_of(name) == SERVING for name in numeric)
    by_model: dict[str, str] = {}
    for name in numeric:
        model = _model_of(name)
        # Whole numbers under a name such as prediction_ts are no model's scores.
        is_plain = model == SERVING or (re.match(f"({_SCORE})_", name) and extras[name] == "number")
        is_new = has_own and model in ("candidate", "challenger", "shadow", "new")
        if model and name not in _NO_RANKER and (is_plain or is_new or key(model) in known):
            by_model[name if model in by_model else model] = name
    return by_model


def _model_of(column: str) -> str | None:
    if re.fullmatch(_SCORE, column):
        return SERVING
    match = re.fullmatch(f"(?:{_SCORE})_(.+)", column) or re.fullmatch(f"(.+?)_(?:{_SCORE})", column)
    return match[1] if match else None


def possible_scores(columns: Iterable[str]) -> list[str]:
    """Columns that may hold a model's scores, for a message that asks."""
    return [name for name in columns if _model_of(plain_name(name))]


def model_column(extras: Collection[str]) -> str | None:
    return next((name for name in _MODELS if name in extras), None)


def request_column(extras: Collection[str]) -> str | None:
    """A log that has an id for each impression keeps that of the request as a column of its own."""
    return next((name for name in _REQUESTS if name in extras), None)


def says_random(name: str) -> bool:
    """Whether a variant, a model or a true-or-false column is named as random traffic."""
    return bool(re.fullmatch(_RANDOM, plain_name(name)))


def same_model(name: str, models: Iterable[str]) -> str | None:
    """`Two-Tower` in a setting is the model of the column score_two_tower."""
    return next((model for model in models if key(model) == key(name)), None)
