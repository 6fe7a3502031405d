"""`abkit meta`, `abkit agreement`, and the priors that a history gives to the other commands."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from abkit.analysis.effects.estimates import arms_of
from abkit.analysis.experiment import bare_result
from abkit.clock import day_name
from abkit.commands.from_totals import totals_in
from abkit.commands.inputs import ConfigSource, Inputs, find_config
from abkit.config.settings import Config
from abkit.history.lifts import History
from abkit.history.meta import prior_for, summarise
from abkit.history.pairs import judge_history
from abkit.history.reading import EmptyHistory, read_history
from abkit.model.prior import Belief
from abkit.model.summary import Summary
from abkit.results.analysis import Analysis, Experiment
from abkit.results.findings import Agreement, Meta
from abkit.schema.strict import label_key
from abkit.totals.summaries import measure_table


def load_history(path: Path, config: Config, in_hand: Mapping[Path, Analysis] | None = None) -> History:
    def of_totals(paths: list[Path]) -> list[Experiment] | None:
        totals = totals_in(Inputs(paths, []), config)
        return [*map(bare_result, measure_table(totals.table, config, None, None, None).summaries)] if totals else None

    return read_history(path, config.good, config.input, of_totals, in_hand, config.experiment.control)


def meta(path: Path, source: ConfigSource) -> Meta:
    config = find_config(source, [path])
    history = load_history(path, config)
    return summarise(history, history.primary(config.experiment.primary))


def agreement(
    path: Path,
    source: ConfigSource,
    proxies: Sequence[tuple[str, str]],
    error_correlation: float | None,
    lifts: Sequence[float],
) -> Agreement:
    config = find_config(source, [path])
    history = load_history(path, config)
    return judge_history(history, proxies, error_correlation, lifts, history.primary(config.experiment.primary))


def other_history(path: Path, config: Config) -> History:
    """For a command with other input, whose settings for columns and dates do not hold for the history."""
    beside = find_config(None, [path])
    return load_history(path, msgspec.structs.replace(beside, good=beside.good | config.good))


class Priors:
    """Gives each experiment the priors of `statistics.history`, which is read when it is first needed."""

    def __init__(self, config: Config, own_folder: Path | None = None) -> None:
        """`own_folder` is a weekly history, which may be empty so far."""
        self.config = config
        self.path = Path(config.statistics.history) if config.statistics.history else None
        self.may_be_empty = bool(own_folder and self.path and own_folder.resolve() == self.path.resolve())
        self.fitted: dict[tuple[str, frozenset[str]], Belief | None] = {}

    @cached_property
    def history(self) -> History:
        assert self.path
        try:
            return other_history(self.path, self.config)
        except EmptyHistory:
            if not self.may_be_empty:
                raise
            return History({})

    @cached_property
    def names(self) -> set[str]:
        return {label_key(name) for lifts in self.history.lifts["online"].values() for name, _ in lifts}

    def of(self, metric: str, without: Sequence[str] = ()) -> Belief | None:
        key = metric, frozenset(map(label_key, without)) & self.names
        if key not in self.fitted:
            self.fitted[key] = prior_for(self.history, *key)
        return self.fitted[key]

    def _copies(self, summary: Summary) -> set[str]:
        """Past experiments with the same users and the same lift are this one under another name."""
        control = summary.design.control
        users = summary.users
        copies = set()
        sizes = {(users[control], users[variant]) for variant in summary.design.treatments}
        for metric in summary.metrics:
            past = self.history.online_lifts(metric.name)
            if not (alike := [(name, lift.value) for (name, _), lift in past.items() if lift.users in sizes]):
                continue
            arms = arms_of(summary, metric)
            base = arms.pop(control)
            pairs = [
                pair for arm in arms.values() for pair in ((base.estimate, arm.estimate), (base.adjusted, arm.adjusted))
            ]
            values = [(a.value, b.value) for a, b in pairs if a and b]
            copies |= {name for name, lift in alike if any(math.isclose(b, a * (1 + lift)) for a, b in values)}
        return copies

    def given_to(self, summary: Summary) -> Summary:
        if not self.path:
            return summary
        names = summary.design.name, f"{summary.design.name} {day_name(summary.first_day)}", *self._copies(summary)
        priors = {metric.name: prior for metric in summary.metrics if (prior := self.of(metric.name, names))}
        return replace(summary, design=replace(summary.design, priors=priors))
