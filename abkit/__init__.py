"""From the raw event logs of a recommender experiment to a report that an analyst can defend."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from abkit.errors import InputError

if TYPE_CHECKING:
    from abkit.commands.analysis import analyze
    from abkit.commands.results import Findings, Result, load
    from abkit.functions import (
        agreement,
        calibrate,
        counterfactual,
        decide,
        evaluate_offline,
        init_config,
        interleaving,
        meta,
        plan,
        query,
        replay,
        simulate_history,
        simulate_logs,
        sql_text,
        weekly,
    )
    from abkit.notebook import Logs, explore, open_logs, slice, users

__all__ = [
    "Findings",
    "InputError",
    "Logs",
    "Result",
    "agreement",
    "analyze",
    "calibrate",
    "counterfactual",
    "decide",
    "evaluate_offline",
    "explore",
    "init_config",
    "interleaving",
    "load",
    "meta",
    "open_logs",
    "plan",
    "query",
    "replay",
    "simulate_history",
    "simulate_logs",
    "slice",
    "sql_text",
    "users",
    "weekly",
]


def __getattr__(name: str) -> Any:
    """Import the engine only when it is used, so that `abkit --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'abkit' has no attribute {name!r}")
    homes = {"analyze": "commands.analysis"} | dict.fromkeys(("Findings", "Result", "load"), "commands.results")
    homes |= dict.fromkeys(("Logs", "explore", "open_logs", "slice", "users"), "notebook")
    return getattr(import_module(f"abkit.{homes.get(name, 'functions')}"), name)


def __dir__() -> list[str]:
    return __all__
