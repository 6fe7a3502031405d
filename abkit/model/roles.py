"""Which metrics decide: the primary one, and the guardrails."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from abkit.config.settings import Experiment
from abkit.model.directions import KINDS, outcome_kind
from abkit.results.analysis import Good, Role

PRIMARIES = ("ctr", "conversion", "revenue_per_user")
GUARDRAILS = ("long_ctr", "conversion", "revenue_per_user", "retention_d7")
# Of several columns of one kind, these are the surest.
PLAINEST = ("ctr", "conversion", "converted", "revenue")


@dataclass(frozen=True)
class Roles:
    """`margins` has each guardrail. They are `named` if the settings list them, and else abkit's defaults."""

    primary: str | None
    margins: dict[str, float]
    named: bool

    def of(self, metric: str) -> Role:
        return "primary" if metric == self.primary else "guardrail" if metric in self.margins else "secondary"


def assign_roles(plan: Experiment, measured: Mapping[str, Good], offered: Mapping[str, Good], per_user: bool) -> Roles:
    """`measured` and `offered` give the good direction of the metrics with values, and of all possible ones."""
    primary = plan.primary or (_primary_column(measured, offered) if per_user else _primary_metric(measured))
    margins = plan.guardrails
    if margins is None:
        usual = [name for name, good in offered.items() if good != "neither" and (per_user or name in GUARDRAILS)]
        margins = dict.fromkeys(usual, 0.0)
    return Roles(primary, {n: margin for n, margin in margins.items() if n != primary}, plan.guardrails is not None)


def _primary_metric(measured: Mapping[str, Good]) -> str | None:
    return next((name for name in PRIMARIES if name in measured), None)


def _primary_column(measured: Mapping[str, Good], offered: Mapping[str, Good]) -> str | None:
    """The only outcome, or the only one of the first kind. Of retention columns, the longest is meant."""
    if len(offered) == 1:
        return next(iter(measured), None)
    for kind in KINDS:
        names = [name for name in offered if outcome_kind(name) == kind]
        if kind == "retention" and len({re.sub(r"\d+", "", name) for name in names}) == 1:
            return max(names, key=lambda name: int(re.sub(r"\D", "", name) or 0))
        if names := [name for name in names if name in PLAINEST] or names:
            return names[0] if len(names) == 1 else None
    return None
