"""Which model serves each variant."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from abkit.config.settings import Config, check_keys
from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.offline.logged.attention import IN_ORDER
from abkit.offline.logged.impressions import Impressions
from abkit.quoting import identifier, literals
from abkit.schema.scores import SERVING, model_column, same_model

# A column mirrors the variant if this share of each variant's rows has one value. The rest may be a fallback.
MIRRORS = 0.9


def named_models(engine: Engine, log: Log, config: Config, experiment: str, arms: Mapping[str, int]) -> dict[str, str]:
    """By variant: what the settings say, or else a column such as model_version."""
    stated = config.plan(experiment).models
    if stated and len(arms) > 1:
        check_keys("experiment.models", stated, {variant for seen in log.variants.values() for variant in seen})
    mirrored = _mirrored(engine, log, arms) if arms.keys() - stated.keys() else {}
    return {variant: model for variant, model in (mirrored | stated).items() if variant in arms}


def _mirrored(engine: Engine, log: Log, arms: Mapping[str, int]) -> dict[str, str]:
    if not (name := model_column(log.extras)):
        return {}
    column = f"CAST({identifier(name)} AS VARCHAR)"
    rows = f"user_events WHERE since_entry >= 0 AND {column} IS NOT NULL AND arm IN ({literals(arms.values())})"
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for arm, model, count in engine.rows(f"SELECT arm, {column}, count(*) FROM {rows} GROUP BY 1, 2 LIMIT 10000"):
        counts[arm][model] = count
    usual = {variant: counts[arm].most_common(1)[0] for variant, arm in arms.items() if counts[arm]}
    own = {variant: model for variant, (model, n) in usual.items() if n >= MIRRORS * counts[arms[variant]].total()}
    return own if len({*own.values()}) == len(own) else {}


def model_of(variant: str, named: Mapping[str, str], models: Collection[str]) -> str | None:
    """The one of these `models` that has the name of the variant's, or the variant's own."""
    return same_model(named.get(variant, variant), models) or same_model(variant, models)


def serving_model(impressions: Impressions, variant: str, named: Mapping[str, str]) -> str | None:
    """The model whose scores in the log ordered a variant's lists: by its name, or else by that order."""
    models = impressions.scoring(variant)
    by_name = model_of(variant, named, models) or same_model(SERVING, models)
    return by_name or ordering_model(impressions, variant, models)


def ordering_model(impressions: Impressions, variant: str, models: Collection[str]) -> str | None:
    """The only one of these in whose order a variant's lists are."""
    rows, scores = impressions.of(variant), impressions.scores
    followed = [model for model in models if impressions.orders(rows, scores[model]).follow_scores >= IN_ORDER]
    return followed[0] if len(followed) == 1 else None
