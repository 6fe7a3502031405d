"""Which past variants were shipped, or would have been, and whether their lifts can be added up."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from abkit.errors import listing
from abkit.history.lifts import Arm, History
from abkit.model.labels import label_of
from abkit.output import RECORD
from abkit.results.decisions import mistakes, read_decisions, standing
from abkit.results.record import read_book

# A sum that more than doubles a metric is believed only of so few launches, on controls within this factor.
FEW_LAUNCHES, ALIKE = 10, 2


@dataclass(frozen=True)
class Shipped:
    """At most one variant of each experiment. Nobody has said of the `assumed` ones that they were shipped."""

    arms: set[Arm]
    assumed: set[Arm]
    notes: list[str]


def treatments_of(history: History) -> dict[str, list[str]]:
    arms = {arm for lifts in history.lifts["online"].values() for arm in lifts}
    for name, result in history.results.items():
        arms |= {(name, variant.name) for variant in result.variants if variant.name != result.control}
    treatments = defaultdict(list)
    for name, variant in sorted(arms):
        treatments[name].append(variant)
    return dict(treatments)


def add_decisions(history: History, path: Path) -> None:
    decisions = read_decisions(path)
    treatments = treatments_of(history)
    for name, variants in treatments.items():
        result = history.results.get(name)
        about_it = [decision for decision in decisions if decision.experiment == name]
        if result and result.name != name:
            # The history tells runs of one name apart by their days.
            unnamed = [decision for decision in decisions if decision.experiment == result.name]
            about_it += [one for one in unnamed if str(one.last_day or "") <= (result.last_day or "")]
        for variant, decision in standing(about_it, variants, result.first_day if result else None).items():
            history.decided[name, variant] = decision.outcome_for(variant) == "shipped"
    launched = {decision.experiment for decision in decisions if decision.outcome == "shipped"}
    for name in sorted(launched & history.results.keys()):
        first_day = history.results[name].first_day or ""
        earlier = [one for one in decisions if one.experiment == name and str(one.last_day or one.date) < first_day]
        has_own_result = sum(result.name == name for result in history.results.values()) > 1
        if earlier and earlier[-1].outcome == "shipped" and not has_own_result:
            why = "it had not ended when its name was used again"
            history.notes.append(f"{name} was shipped, but is left out of the sums, since {why}.")
    book = read_book(path.with_name(RECORD))
    other_names = [*(book.pages if book else ()), *(result.name for result in history.results.values())]
    history.notes += mistakes(decisions, {name: [] for name in other_names} | treatments, path.name)


def shipped_variants(history: History, primary: str) -> Shipped:
    """A recorded decision outranks a sheet, and that a verdict. Once a team records decisions, nothing is assumed."""
    stated = history.marked | history.decided
    stated_names = {name for name, _ in stated}
    winners = _best_of_each(history, primary, _winners(history, primary))
    assumed = {arm for arm in winners if arm[0] not in stated_names}
    arms = _best_of_each(history, primary, {arm for arm, is_shipped in stated.items() if is_shipped})
    notes = []
    if lacking := {arm for arm in arms if all(arm not in lifts for lifts in history.lifts["online"].values())}:
        notes.append(f"These were shipped, but have no valid result, so the sums leave them out: {_names(lacking)}.")
    if overruled := {arm for arm, marked in history.marked.items() if history.decided.get(arm, marked) != marked}:
        notes.append(f"A recorded decision contradicts the sheet, and the decision is used: {_names(overruled)}.")
    if assumed and history.decided:
        notes.append(f"These won, but the sums leave them out until abkit decide records them: {_names(assumed)}.")
        assumed = set()
    elif assumed:
        notes.append(
            "Where the history does not say what was shipped, abkit counts what would have shipped: an ended test's"
            f" Ship, or its best clear win in {label_of(primary)}. To record what did ship, use abkit decide, or a"
            " Shipped column in the sheet."
        )
    return Shipped((arms - lacking) | assumed, assumed, notes)


def _names(arms: set[Arm]) -> str:
    return listing(sorted({name for name, _ in arms}), 5)


def _winners(history: History, primary: str) -> set[Arm]:
    """By the verdict where there is one, and else by a clear gain in the primary metric."""
    sign = history.sign("online", primary) or 1
    gains = {arm: lift.is_clear and sign * lift.value > 0 for arm, lift in history.lifts["online"][primary].items()}
    unfit = history.no_launch | history.no_control
    return {arm for arm, wins in (gains | history.advised).items() if wins and arm[0] not in unfit}


def _best_of_each(history: History, primary: str, arms: set[Arm]) -> set[Arm]:
    lifts, sign = history.lifts["online"][primary], history.sign("online", primary) or 1
    worst_first = sorted(sorted(arms), key=lambda arm: sign * lifts[arm].value if arm in lifts else -1)
    return {*{arm[0]: arm for arm in worst_first}.values()}


def can_be_added(history: History, primary: str, arms: set[Arm]) -> bool:
    """Lifts add up only if they all changed one product. Tests of different articles, pages or markets did not."""
    lifts = [lift for arm, lift in history.lifts["online"][primary].items() if arm in arms]
    if abs(sum(lift.value for lift in lifts)) <= 1:
        return True
    bases = [lift.base for lift in lifts if lift.base]
    return len(lifts) <= FEW_LAUNCHES and max(bases, default=0) <= ALIKE * min(bases, default=0)
