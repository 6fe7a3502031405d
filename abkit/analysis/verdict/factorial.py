"""Two changes at once: in overlapping experiments, or in one experiment with an arm that has both."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from abkit.analysis.checks.status import WARN_BELOW
from abkit.analysis.effects.estimates import Arm, guarded_arms
from abkit.analysis.effects.stopping import stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.model.metric import Metric
from abkit.model.moments import Estimate
from abkit.model.summary import Slice, Summary
from abkit.names import key
from abkit.results.analysis import Cell, Contrast, Decision, Factorial
from abkit.stats.compare import compare, contrast
from abkit.stats.sequential import always_valid_alpha

# Of the tables in which the changes do not interact, this many are kept.
MAX_PLAIN = 3
# Weights of the cells with neither change, the first, the second, and both.
MAIN_EFFECTS = ((-0.5, 0.5, -0.5, 0.5), (-0.5, -0.5, 0.5, 0.5))
INTERACTION = (1, -1, -1, 1)


@dataclass(frozen=True)
class Square:
    variant: str
    changes: tuple[str, str]
    arms: tuple[Arm, ...]


def factorials(summary: Summary) -> list[Factorial]:
    """Unadjusted. The tables share alpha equally, and are always-valid while the experiment runs."""
    metric = summary.metric(summary.roles.primary)
    if not metric or not metric.is_ratio or summary.phases:
        return []
    squares = [*_combined_arms(summary, metric), *_overlaps(summary, metric)]
    squares = [square for square in squares if all(arm.estimate and arm.estimate.variance for arm in square.arms)]
    tables = [_table(summary, metric, square, len(squares)) for square in squares]
    tables.sort(key=lambda table: (not table.finding, float(f"{table.interaction.p_value or 0:.6g}"), table.changes))
    return tables[: sum(bool(table.finding) for table in tables) + MAX_PLAIN]


def _combined_arms(summary: Summary, metric: Metric) -> Iterator[Square]:
    """An arm has both changes if its name joins those of two others, or says so."""
    treatments = summary.design.treatments
    for both in treatments if len(treatments) == 3 else ():
        a, b = (variant for variant in treatments if variant != both)
        singles = itertools.permutations(key(name).removesuffix("only") for name in (a, b))
        joined = {x + word + y for x, y in singles for word in ("", "and", "plus")}
        if key(both) in ("both", "combined", *joined):
            pairs = pairs_of(summary, metric)
            yield Square(both, (a, b), (pairs[a][0], *(pairs[variant][1] for variant in (a, b, both))))


def _overlaps(summary: Summary, metric: Metric) -> Iterator[Square]:
    name, controls = summary.design.name, summary.diagnostics.controls
    for part in summary.slices(metric.name, "overlap"):
        if part.name in controls and part.level != controls[part.name]:
            without = pairs_of(summary, metric, Slice("overlap", part.name, controls[part.name]))
            for variant, pair in pairs_of(summary, metric, part).items():
                yield Square(variant, (f"{variant} of {name}", f"{part.level} of {part.name}"), without[variant] + pair)


def _table(summary: Summary, metric: Metric, square: Square, tables: int) -> Factorial:
    design = summary.design
    largest = max(square.arms, key=lambda arm: arm.contributors)
    guarded = [guarded_arms(largest, arm)[1] for arm in square.arms]
    estimates = [arm.estimate for arm in guarded if arm.estimate]
    alpha = design.alpha / tables
    if design.running:
        users = sum(arm.totals.users for arm in square.arms)
        alpha = always_valid_alpha(users, stopping_of(summary).tuned_for, alpha)
    first, second = square.changes
    cells = [
        Cell(
            changes=changes,
            users=arm.totals.users,
            value=estimate.value,
            **vars(compare(estimates[0], estimate, alpha)),
        )
        for changes, arm, estimate in zip(
            ([first], [second], [first, second]), square.arms[1:], estimates[1:], strict=True
        )
    ]
    interaction = Contrast(name="interaction", **vars(contrast(estimates, INTERACTION, alpha)))
    clear = (interaction.p_value or 0) <= min(alpha, WARN_BELOW / tables) and metric.good != "neither"
    finding, worse = _finding(metric, square.changes, estimates, design.alpha) if clear else (None, False)
    return Factorial(
        metric=metric.name,
        variant=square.variant,
        changes=square.changes,
        cells=[Cell(changes=[], users=square.arms[0].totals.users, value=estimates[0].value), *cells],
        main_effects=[
            Contrast(name=name, **vars(contrast(estimates, weights, alpha)))
            for name, weights in zip(square.changes, MAIN_EFFECTS, strict=True)
        ],
        interaction=interaction,
        finding=finding,
        both_is_worse=worse,
    )


def _finding(metric: Metric, changes: Sequence[str], cells: Sequence[Estimate], alpha: float) -> tuple[str, bool]:
    sign = metric.sign
    neither, *alone, both = cells

    def beats(a: Estimate, b: Estimate) -> bool:
        return sign * (a.value - b.value) > 0 and (compare(b, a, alpha).p_value or 0) <= alpha / 2

    moves = [
        f"{cell.value / neither.value - 1:+.1%}" if neither.value > 0 else f"{cell.value - neither.value:+.3g}"
        for cell in cells[1:]
    ]
    facts = f"{metric.label} moves {moves[0]} with {changes[0]} alone, {moves[1]} with {changes[1]} alone"
    facts += f", and {moves[2]} with both."
    if any(beats(cell, both) and sign * (cell.value - neither.value) > 0 for cell in alone):
        return f"Shipping both is worse than shipping one: {facts}", True
    if all(beats(both, cell) for cell in alone):
        short = "" if beats(both, neither) else ", but not the control"
        return f"The two changes interact, and together they beat either alone{short}: {facts}", False
    return f"The two changes interact, and shipping both is not shown to beat shipping one: {facts}", False


def with_interactions(summary: Summary, decisions: list[Decision], tables: Sequence[Factorial]) -> list[Decision]:
    """A verdict averages over the other experiment's variants, so it can favour a change that is no gain in any use."""
    return [_with_interactions(summary, decision, tables) for decision in decisions]


def _with_interactions(summary: Summary, decision: Decision, tables: Sequence[Factorial]) -> Decision:
    tables = [table for table in tables if table.finding and decision.variant in (table.variant, *table.changes)]
    if not tables or decision.verdict == "invalid":
        return decision
    metric = summary.metric(summary.roles.primary)
    sign = metric.sign if metric else 1
    findings = [table.finding or "" for table in tables]
    decision = decision.adding(*findings)
    steps = [f"Launch at most one of {' and '.join(table.changes)}." for table in tables if table.both_is_worse]
    for table in tables if decision.verdict == "ship" else ():
        _, alone, _, both = table.cells
        change, other_change = table.changes
        if sign * (alone.difference or 0) > 0 or change in summary.design.variants:
            continue
        if sign * (both.difference or 0) <= 0 or (both.p_value or 0) > summary.design.alpha:
            reason = f"It is not shown to gain, either alone or with {other_change}. Over all users: {decision.reason}"
            return replace(
                decision, verdict="do_not_ship", label="Do not ship", reason=reason, next_step="Keep the control."
            )
        steps.append(f"It gains only together with {other_change}, so launch both or neither.")
    return replace(decision, next_step=" ".join([*steps, decision.next_step]))
