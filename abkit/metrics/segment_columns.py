"""Which columns may be segments, and their names in `user_segments`."""

from abkit.config.settings import Config, check_keys
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.model.summary import Cut
from abkit.names import plain_name
from abkit.quoting import identifier
from abkit.schema import traits

MAX_SEGMENTS = 20
# A column describes users if it changes for at most this share of them.
MAX_VARYING = 0.01


def segment_column(name: str) -> str:
    return identifier(f"segment_{name}")


def candidate_segments(log: Log, config: Config) -> list[str]:
    if config.users.segments is not None:
        chosen = list(dict.fromkeys(plain_name(name) for name in config.users.segments))
        check_keys("users.segments", chosen, log.extras)
        if len(chosen) > MAX_SEGMENTS:
            raise InputError(f"abkit.toml: users.segments names over {MAX_SEGMENTS} columns. Keep those that you need.")
        return chosen
    return _unasked_segments(log)[:MAX_SEGMENTS]


def _unasked_segments(log: Log) -> list[str]:
    return [*dict.fromkeys([*_labelling(log), *filter(traits.is_trait, log.extras)])]


def segment_cuts(log: Log, config: Config) -> list[Cut]:
    beyond = _unasked_segments(log)[MAX_SEGMENTS:]
    return [Cut("segments", MAX_SEGMENTS, tuple(beyond))] if beyond and config.users.segments is None else []


def kept_columns(log: Log, config: Config) -> list[str]:
    """Those of `user_segments`. Breakdowns read the usual ones, whichever segments are named."""
    return [*dict.fromkeys([*candidate_segments(log, config), *named_covariates(log, config), *usual_segments(log)])]


def usual_segments(log: Log) -> list[str]:
    return _labelling(log)[:MAX_SEGMENTS]


def _labelling(log: Log) -> list[str]:
    """The columns whose values may be labels, words first."""
    kinds = ("text",) if log.per_user else ("text", "boolean", "integer")
    names = [name for kind in kinds for name in log.extras if log.extras[name] == kind]
    return [name for name in names if traits.may_be_segment(name)]


def named_covariates(log: Log, config: Config) -> list[str]:
    named = [plain_name(name) for name in config.statistics.covariates or ()]
    named = list(dict.fromkeys(f"{name}_column" if f"{name}_column" in log.extras else name for name in named))
    check_keys("statistics.covariates", named, log.extras)
    return named


def known_column(name: str) -> str:
    return identifier(f"known_{name}")


def varies_column(name: str) -> str:
    return identifier(f"varies_{name}")
