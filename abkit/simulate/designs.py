"""Simulated logs of experiments that are not one fixed split."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abkit.errors import InputError
from abkit.simulate.events import DAY, EVENTS, EXPERIMENT, START, ByUserAndSecond, Scenario, as_table, behaviour

Array = NDArray[Any]
MIN_DAYS = 6
STORES, REGIONS, SLOT, CARRY_OVER = 40, 4, 7200, 600


@dataclass(frozen=True)
class Script:
    """`marks` are the rows that say who got what, and `finish` changes the whole table.

    `truth` follows "The true lift of CTR is", and `settings` are the lines that abkit.toml needs.
    """

    entered: Array
    marks: list[pd.DataFrame]
    effect: ByUserAndSecond
    truth: str
    settings: list[str] = field(default_factory=list)
    finish: Callable[[pd.DataFrame, Array, Array], pd.DataFrame] = lambda table, *_: table


@dataclass(frozen=True)
class Crowd:
    """Users who arrive evenly over the days. `luck` is uniform, and decides their variant."""

    scenario: Scenario
    rng: np.random.Generator
    entered: Array
    luck: Array

    @property
    def half(self) -> int:
        return self.scenario.days // 2 * DAY

    @property
    def lift(self) -> str:
        return f"{self.scenario.lift:+.1%}"

    def marks(self, treated: Array, at: Array | None = None, name: str = EXPERIMENT) -> pd.DataFrame:
        variant = np.where(treated, "treatment", "control") if treated.dtype == bool else treated
        second = self.entered if at is None else at
        rows = {"user": np.arange(len(variant)), "second": second, "event": "assignment"}
        return pd.DataFrame(rows | {"experiment": name, "variant": variant})

    def lifted(self, treated: Array, since: Array | None = None) -> ByUserAndSecond:
        first = self.entered if since is None else since
        return lambda user, second: 1 + self.scenario.lift * treated[user] * (second >= first[user])


def _day(second: int) -> str:
    return str((START + np.timedelta64(second, "s")).astype("datetime64[D]"))


def _ramp(crowd: Crowd) -> Script:
    late = crowd.entered >= crowd.half
    treated = crowd.luck < np.where(late, 0.5, 0.05)
    truth = f"{crowd.lift}. New users get 5% until {_day(crowd.half)}, then 50%, and the later ones click half as much"
    lifted = crowd.lifted(treated)
    marks = [crowd.marks(treated)]
    return Script(crowd.entered, marks, lambda u, s: lifted(u, s) / (1 + late[u]), truth, [_two_phases(crowd)])


def _two_phases(crowd: Crowd) -> str:
    splits = {0: "control = 95, treatment = 5", crowd.half: "control = 50, treatment = 50"}
    return f"phases = [{', '.join(f'{{ start = {_day(at)}, split = {{ {split} }} }}' for at, split in splits.items())}]"


def _bucket_ramp(crowd: Crowd) -> Script:
    def treated(user: Array, second: Array) -> Array:
        return np.asarray(
            (crowd.luck[user] < np.where(second >= crowd.half, 0.5, 0.05)) & (second >= crowd.entered[user])
        )

    def stamped(table: pd.DataFrame, user: Array, second: Array) -> pd.DataFrame:
        return _stamped(table, treated(user, second), second >= crowd.entered[user])

    truth = f"{crowd.lift}. On {_day(crowd.half)} the buckets go from 5% to 50%, and everyone's clicks halve"
    return Script(
        crowd.entered,
        [],
        lambda u, s: (1 + crowd.scenario.lift * treated(u, s)) / (1 + (s >= crowd.half)),
        truth,
        [_two_phases(crowd)],
        stamped,
    )


def _stamped(table: pd.DataFrame, treated: Array, inside: Array) -> pd.DataFrame:
    """Each impression names its variant, and there are no assignments."""
    shown = inside & (table["event"] == "impression")
    variant = pd.Series(np.where(treated, "treatment", "control"), table.index).where(shown)
    return table.assign(experiment=variant.where(~shown, EXPERIMENT), variant=variant)


def _outage(crowd: Crowd) -> Script:
    treated = crowd.luck < 0.5
    lifted, day = crowd.lifted(treated), _day(crowd.half)
    return Script(
        crowd.entered,
        [crowd.marks(treated)],
        lambda u, s: lifted(u, s) * ~(treated[u] & (s // DAY == crowd.half // DAY)),
        f"{crowd.lift}, apart from {day}, when the treatment got no clicks",
        [f"exclude_days = [{day}]"],
    )


def _restart(crowd: Crowd) -> Script:
    at = crowd.scenario.days // 3 * DAY
    first, treated = crowd.rng.random(len(crowd.luck)) < 0.5, crowd.luck < 0.5
    again = np.where(crowd.entered < at, at + crowd.rng.integers(2 * DAY, size=len(first)), crowd.entered)
    lifted = crowd.lifted(treated, again)
    return Script(
        crowd.entered,
        [crowd.marks(first)[crowd.entered < at], crowd.marks(treated, again)],
        lambda u, s: lifted(u, s) * np.where(first[u] & (s >= crowd.entered[u]) & (s < at), 0.5, 1),
        f"{crowd.lift} from {_day(at)}, when a faulty treatment was fixed and users were randomised again",
        [f"start = {_day(at)}"],
    )


def _rollout(crowd: Crowd) -> Script:
    at = crowd.scenario.days * 2 // 3 * DAY
    treated = (crowd.luck < 0.5) | (crowd.entered >= at)
    everyone = crowd.lifted(np.ones_like(treated), np.where(treated, crowd.entered, at))
    return Script(crowd.entered, [crowd.marks(treated)], everyone, f"{crowd.lift}. From {_day(at)} everyone has it")


def _trigger(crowd: Crowd) -> Script:
    treated, reaches = crowd.luck < 0.5, crowd.rng.random(len(crowd.luck)) < 0.1
    at = crowd.entered + crowd.rng.integers(DAY, size=len(treated))
    views = crowd.marks(treated, at).assign(event="widget_view", experiment=None, variant=None)[reaches]
    return Script(
        crowd.entered,
        [crowd.marks(treated), views],
        crowd.lifted(treated & reaches, at),
        f"{crowd.lift} for the 10% of users who reach the widget, from then on, and zero for the rest",
        ["trigger = \"event_name = 'widget_view'\""],
    )


def _many_arms(crowd: Crowd) -> Script:
    arm, shares = (4 * crowd.luck).astype(int), np.array([0, 0.5, 1, 0.95])
    lifts = ", ".join(
        f"{crowd.scenario.lift * share:+.1%} in {name}" for name, share in zip("bcd", shares[1:], strict=True)
    )
    return Script(crowd.entered, [crowd.marks(np.array(["control", *"bcd"])[arm])], crowd.lifted(shares[arm]), lifts)


def _factorial(crowd: Crowd) -> Script:
    first, second = crowd.luck < 0.5, crowd.rng.random(len(crowd.luck)) < 0.5
    marks = [crowd.marks(first), crowd.marks(second, name="layout_v2")]
    truth = f"{crowd.lift} with either experiment's treatment alone, and {crowd.scenario.lift / 2:+.1%} with both"
    return Script(crowd.entered, marks, crowd.lifted(np.where(first & second, 0.5, first | second)), truth)


def _holdout(crowd: Crowd) -> Script:
    inside, length, lift = crowd.luck >= 0.2, crowd.scenario.days // 3 * DAY, crowd.scenario.lift
    entered = crowd.entered * length // (crowd.scenario.days * DAY)
    tests = [(crowd.rng.random(len(inside)) < 0.5, np.maximum(entered, n * length), (n + 1) * length) for n in (0, 1)]
    marks = [crowd.marks(np.where(inside, "launched", "holdout"), entered, "holdout")]
    marks += [crowd.marks(treated, at, f"launch_{n}")[inside] for n, (treated, at, _) in enumerate(tests, 1)]

    def effect(user: Array, second: Array) -> Array:
        has = [inside[user] & (second >= np.where(treated, at, end)[user]) for treated, at, end in tests]
        return np.asarray((1 + lift * has[0]) * (1 + lift * has[1]) / (1 + max(lift, 0)))

    ends = [f"[experiments.launch_{n}]\nend = {_day(end - DAY)}" for n, (_, _, end) in enumerate(tests, 1)]
    truth = f"{crowd.lift} in each launch, and {(1 + lift) ** 2 - 1:+.1%} against the holdout from {_day(2 * length)}"
    settings = [*ends, "[experiments.holdout]", "split = { holdout = 20, launched = 80 }"]
    return Script(entered, marks, effect, truth, settings)


def _clusters(crowd: Crowd) -> Script:
    town = np.random.default_rng([crowd.scenario.seed, 0, 1])
    sizes, level, treated = (
        town.lognormal(0, 0.7, STORES),
        town.uniform(0.7, 1, STORES),
        town.permutation(STORES) % 2 > 0,
    )
    store = crowd.rng.choice(STORES, len(crowd.luck), p=sizes / sizes.sum())
    lifted = crowd.lifted(treated[store])
    return Script(
        crowd.entered,
        [crowd.marks(treated[store])],
        lambda u, s: lifted(u, s) * level[store[u]],
        f"{crowd.lift}. {STORES} stores of unequal size were randomised",
        ["[columns]", 'unit = "store_id"'],
        lambda table, user, _: table.assign(store_id=np.char.add("s", store[user].astype(str))),
    )


def _switchback(crowd: Crowd) -> Script:
    clock, slots = np.random.default_rng([crowd.scenario.seed, 0, 2]), crowd.scenario.days * DAY // SLOT
    treated, region = clock.random((REGIONS, slots)) < 0.5, (REGIONS * crowd.luck).astype(int)
    demand = np.array(
        [np.convolve(row, np.ones(6) / 6, "valid") for row in clock.uniform(0.4, 1, (REGIONS, slots + 5))]
    )

    def at(table: Array, user: Array, second: Array) -> Array:
        return np.asarray(table[region[user], np.maximum(second, 0) // SLOT])

    def effect(user: Array, second: Array) -> Array:
        felt = at(treated, user, second - CARRY_OVER) & (second >= 0)
        return np.asarray((1 + crowd.scenario.lift * felt) * at(demand, user, second))

    def stamped(table: pd.DataFrame, user: Array, second: Array) -> pd.DataFrame:
        regions = np.char.add("r", region[user].astype(str))
        return _stamped(table, at(treated, user, second), second >= 0).assign(region=regions)[second >= 0]

    truth = f"{crowd.lift}. {REGIONS} regions switch every 2 hours, and a variant lingers for 10 minutes"
    settings = ['design = "switchback"', "burn_in_minutes = 10", "[columns]", 'unit = "region"']
    return Script(crowd.entered, [], effect, truth, settings, stamped)


DESIGNS: dict[str, Callable[[Crowd], Script]] = {
    script.__name__[1:].replace("_", "-"): script
    for script in (
        *(_ramp, _bucket_ramp, _outage, _restart, _rollout, _trigger),
        *(_many_arms, _factorial, _holdout, _clusters, _switchback),
    )
}


def simulate_design(
    design: str, scenario: Scenario, first_user: int = 0, users: int | None = None
) -> tuple[pd.DataFrame, Script]:
    if scenario.days < MIN_DAYS or scenario.variants != 2:
        raise InputError(
            f"--design sets its own variants, and needs {MIN_DAYS} days or more. Check --variants and --days."
        )
    n, rng = users or scenario.users, np.random.default_rng([scenario.seed, first_user])
    script = DESIGNS[design](Crowd(scenario, rng, rng.integers(scenario.days * DAY, size=n), rng.random(n)))
    log = behaviour(rng, scenario, script.entered, script.effect).query(f"event != {EVENTS.index('assignment')}")
    log = pd.concat([*script.marks, log.assign(event=np.array(EVENTS)[log["event"]])], ignore_index=True)
    log = log[log["second"] < scenario.days * DAY].sort_values("second", kind="stable").reset_index(drop=True)
    named = [log.get(column) for column in ("experiment", "variant")]
    table = as_table(rng, scenario, log.assign(event=0), range(first_user, first_user + n), *named)
    return script.finish(table.assign(event=log["event"]), log["user"].to_numpy(), log["second"].to_numpy()), script


def settings_text(script: Script) -> str:
    return "\n".join(["[experiment]", *script.settings, ""]) if script.settings else ""
