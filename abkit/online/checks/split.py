"""Whether users were split as planned: overall, on each day and in each segment."""

from collections import Counter
from collections.abc import Mapping, Sequence

from abkit.clock import day_name
from abkit.errors import InputError, listing
from abkit.online.checks import FAIL_BELOW, p_text, status
from abkit.online.segments import NO_VALUE, Segmentation
from abkit.online.trial import Trial
from abkit.results.analysis import Check
from abkit.stats.counts import exact_fit, goodness_of_fit, independence, round_split


def _split(counts: Sequence[float]) -> str:
    return "/".join(f"{100 * count / sum(counts):.3g}" for count in counts)


def _counts(trial: Trial, counts: Mapping[str, int]) -> list[int]:
    return [counts.get(variant, 0) for variant in trial.users]


def _planned(trial: Trial) -> dict[str, float]:
    split = {v: share for v, share in trial.plan.split.items() if share and v not in (trial.window.set_aside or ())}
    own = trial.name in trial.config.experiments and trial.config.experiments[trial.name].split
    if not split and (own or len(trial.log.experiments) == 1):
        absent = [v for v in trial.plan.variants if v.casefold() not in map(str.casefold, trial.users)]
        split = dict.fromkeys([*trial.users, *absent], 1.0) if absent else {}
    if split and not trial.users.keys() <= split.keys():
        if own or len(trial.log.experiments) == 1:
            missing = listing(trial.users.keys() - split.keys())
            raise InputError(
                f"abkit.toml: the split of {trial.name} gives no share to {missing}."
                " Name every variant; a share of 0 sets one aside."
            )
        return {}
    return split if own or len(trial.log.experiments) == 1 else {v: split[v] for v in trial.users if split}


def split_checks(trial: Trial, segmentation: Segmentation) -> list[Check]:
    planned, observed = _planned(trial), _counts(trial, trial.units)
    overall, shares = _overall(trial, planned)
    checks = [overall]
    if trial.log.timed and trial.window.entries_known and len(trial.entered) > 1:
        days = {day_name(day): _counts(trial, counts) for day, counts in trial.entered.items()}
        p_value = min(1.0, len(days) * min(exact_fit(counts, observed) for counts in days.values()))
        checks.append(_by_part("sample_ratio_by_day", "on every day", days, shares, p_value))
        checks.append(_changing(list(days.values())))
    # A number or a flag that nobody named as a segment may be an outcome, which the variant is free to move.
    asked = trial.config.users.segments is not None
    tables = [
        {f"{name} = {level}": _counts(trial, counts) for level, counts in levels.items() if level != NO_VALUE}
        for name, levels in segmentation.users.items()
        if (asked or trial.log.extras[name] == "text") and not trial.population.clustered
    ]
    tested = [(p, table) for table in tables if table and (p := _independent(table)) is not None]
    if tested:
        p_value, table = min(tested, key=lambda pair: pair[0])
        checks.append(
            _by_part("sample_ratio_by_segment", "in every segment", table, shares, min(1.0, p_value * len(tested)))
        )
    return checks


def _independent(table: dict[str, list[int]]) -> float | None:
    return independence(sorted(table.values(), key=sum))


def _overall(trial: Trial, planned: dict[str, float]) -> tuple[Check, list[float]]:
    """The check, and the shares that the variants should have."""
    units = Counter(trial.units)
    names = [*trial.users, *(name for name in planned if name not in trial.users)]
    counts, shares = [units[name] for name in names], [planned.get(name, 1.0) for name in names]
    p_value = goodness_of_fit(counts, shares)
    sizes, what = " and ".join(f"{n:,}" for n in counts), "units" if trial.population.clustered else "users"
    seen = f"The variants have {sizes} {what} ({_split(counts)})"
    against = f"the planned {_split(shares)}" if planned else "an even split"
    if status(p_value) == "pass":
        message = f"{seen}, which fits {against} ({p_text(p_value)})."
    elif not planned and p_value < FAIL_BELOW and (guess := round_split(counts)):
        question = f"{seen}. Was {_split(guess)} the plan? If so, set experiment.split in abkit.toml."
        return Check("sample_ratio", "warn", question, p_value), guess
    else:
        message = f"{seen}, which is unlikely under {against} ({p_text(p_value)}). Users may be lost from one variant."
        message += "" if planned else " If the split was planned so, set experiment.split in abkit.toml."
        message += " If a label is no variant, list the others in experiment.variants." if len(trial.users) > 2 else ""
    return Check("sample_ratio", status(p_value), message, p_value), shares[: len(trial.users)]


def _by_part(name: str, everywhere: str, parts: dict[str, list[int]], shares: list[float], p_value: float) -> Check:
    if status(p_value) == "pass":
        return Check(name, "pass", f"The split is alike {everywhere}.", p_value)
    worst = min(parts, key=lambda part: goodness_of_fit(parts[part], shares))
    message = f"The split breaks most at {worst}: {_split(parts[worst])} against {_split(shares)} ({p_text(p_value)})."
    return Check(name, status(p_value), message, p_value)


def _changing(days: list[list[int]]) -> Check:
    p_value = independence(days)
    if p_value is None or status(p_value) == "pass":
        return Check("changing_split", "pass", "The split does not drift over time.", p_value)
    early, late = (
        [sum(column) for column in zip(*half, strict=True)] for half in (days[: len(days) // 2], days[len(days) // 2 :])
    )
    message = (
        f"The split changed over time, from {_split(early)} to {_split(late)} ({p_text(p_value)}). The variants then"
        " hold different mixes of early and late users, which can reverse a result (Simpson's paradox). Set"
        " experiment.start and end to a stretch with one split."
    )
    return Check("changing_split", status(p_value), message, p_value)
