"""Which columns may be segments, and the view that gives each user's value of them."""

from abkit.config.settings import Config, check_keys
from abkit.engine.files import listed
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.model.summary import Cut
from abkit.names import plain_name
from abkit.quoting import identifier
from abkit.schema import traits

MAX_SEGMENTS = 20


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
    found = [name for kind in kinds for name in log.extras if log.extras[name] == kind]
    return [name for name in found if traits.may_be_segment(name)]


def named_covariates(log: Log, config: Config) -> list[str]:
    named = [plain_name(name) for name in config.statistics.covariates or ()]
    named = list(dict.fromkeys(f"{name}_column" if f"{name}_column" in log.extras else name for name in named))
    check_keys("statistics.covariates", named, log.extras)
    return named


def known_column(name: str) -> str:
    return identifier(f"known_{name}")


def varies_column(name: str) -> str:
    return identifier(f"varies_{name}")


def segment_spans(names: list[str]) -> dict[str, str]:
    if not names:
        return {"rows": "false"}
    texts = [f"CAST({identifier(name)} AS VARCHAR)" for name in names]
    places = range(len(names))
    return {
        "columns": "".join(f", {text} AS c{n}" for n, text in enumerate(texts)),
        "own_rows": listed(
            f"min(CASE WHEN at_entry THEN c{n} END) AS entry_{n}, min(c{n}) AS least_{n}, max(c{n}) AS most_{n}"
            for n in places
        ),
        "lacking": " OR ".join(f"entry_{n} IS NULL" for n in places),
        "nearest": listed(
            f"substr(min(entry_distance || {text}), 21) AS nearest_{n},"
            f" min(entry_distance || {text}) < '1' AS earlier_{n}"
            for n, text in enumerate(texts)
        ),
        "segments": "".join(
            f",\n    coalesce(entry_{n}, nearest_{n}) AS {segment_column(name)},"
            f" least_{n} <> most_{n} OR least_{n} <> coalesce(entry_{n}, nearest_{n}) AS {varies_column(name)},"
            f" entry_{n} IS NOT NULL OR earlier_{n} AS {known_column(name)}"
            for n, name in enumerate(names)
        ),
    }
