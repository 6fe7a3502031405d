"""Bring settings that were written for an earlier release into today's shape. They have all been format 1."""

from msgspec.structs import asdict, replace

from abkit.config.settings import Config, CustomMetric

# Built-in metrics that came after format 1, and so may have the name that a user gave to a metric before.
LATER_BUILT_INS = {
    "sessions_per_user",
    *("watch_time_per_user", "long_plays_per_user", "completion_rate", "relative_watch_time", "revenue_per_impression"),
    *("creator_gini", "creator_coverage", "small_creator_share", "new_creator_share"),
}


class Replacement(CustomMetric, frozen=True):
    """A user's metric that takes the place of the built-in one of its name."""


def migrate(config: Config) -> Config:
    replacements = {
        name: Replacement(**asdict(metric)) for name, metric in config.metrics.items() if name in LATER_BUILT_INS
    }
    return replace(config, metrics=config.metrics | replacements)
