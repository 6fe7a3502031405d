"""Choose the metrics that decide: the primary one, and the guardrails."""

import re
from collections.abc import Collection, Sequence

from abkit.choices import Basis, Choice, own_key
from abkit.config.settings import Config, Experiment
from abkit.model.metric import Metric
from abkit.model.roles import Roles
from abkit.model.summary import Summary
from abkit.schema.directions import KINDS, outcome_kind, stated_direction

# Of several columns of one kind, these are the surest.
PLAINEST = ("ctr", "conversion", "converted", "revenue")
# The metrics that tell whether clicks were worth having begin so.
QUALITY = ("long_ctr", "watch_time_per_user", "revenue_per_user", "retention_d")


def assign_roles(plan: Experiment, metrics: Sequence[Metric], measured: Collection[str], per_user: bool) -> Roles:
    """`metrics` are all that the log might give. Your own decide only where the settings say so."""
    if plan.primary:
        primary: str | None = plan.primary
    elif per_user:
        primary = _primary_column([metric.name for metric in metrics if metric.role or not metric.custom])
    else:
        primary = next((m.name for m in metrics if "primary" in m.role and m.name in measured), None)
    quality = tuple(metric.name for metric in metrics if metric.name.startswith(QUALITY))
    if plan.guardrails is not None:
        margins = {name: margin for name, margin in plan.guardrails.items() if name != primary}
        return Roles(primary, margins, True, quality=quality)
    usual = [metric for metric in metrics if "guardrail" in metric.role and metric.name != primary]
    undirected = tuple(metric.name for metric in usual if metric.good == "neither")
    return Roles(
        primary, {metric.name: 0.0 for metric in usual if metric.good != "neither"}, False, undirected, quality
    )


def _primary_column(columns: Sequence[str]) -> str | None:
    """The only outcome, or the only one of the first kind. Of retention columns, the longest is meant."""
    if len(columns) == 1:
        return columns[0]
    for kind in KINDS:
        names = [name for name in columns if outcome_kind(name) == kind]
        if kind == "retention" and len({re.sub(r"\d+", "", name) for name in names}) == 1:
            return max(names, key=lambda name: int(re.sub(r"\D", "", name) or 0))
        if names := [name for name in names if name in PLAINEST] or names:
            return names[0] if len(names) == 1 else None
    return None


def experiment_choices(summaries: Sequence[Summary], config: Config, control: str | None) -> list[Choice]:
    """Each experiment's control, design and primary metric, and the good direction of each metric that decides."""
    choices = []
    for summary in summaries:
        design = summary.design
        primary = summary.roles.primary
        kind = design.plan.design or ("holdout" if design.holdout else None)
        decided: list[tuple[str, str, str | None, bool]] = [
            ("control", "control", design.control, design.control in (control, design.plan.control)),
            ("design", "design", kind, bool(design.plan.design)),
            ("primary metric", "primary", primary, bool(design.plan.primary)),
        ]
        for subject, name, value, is_set in decided:
            basis: Basis = "set" if is_set else "certain"
            if name == "control" and design.control_is_guessed:
                basis = "guessed"
            key = own_key(design.name, name, design.alone)
            choices += [Choice(f"{subject} of {design.name}", value, basis, key)] if value else []
        for metric in summary.metrics:
            if summary.roles.of(metric.name) != "secondary" and metric.good != "neither":
                custom = config.metrics.get(metric.name)
                basis = "set" if stated_direction(metric.name, config.good) or (custom and custom.good) else "certain"
                choices.append(Choice(f"good direction of {metric.name}", metric.good, basis, f"good.{metric.name}"))
    return list(dict.fromkeys(choices))
