"""Findings, yearly gains and forecasts against a known truth, through the whole product: python -m benchmarks.causes"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta

import numpy as np

import abkit
from benchmarks.shop import day
from benchmarks.store import FUNNEL, VALUE, store


def analysed(log, until=None, **config):
    return json.loads(abkit.analyze(log, config=config, until=until).to_json())["experiments"][0]


def ended(log, days=14):
    return analysed(log, experiment={"end": day(days - 1)}, metrics={"checkout": FUNNEL})


def says(found, kind, words):
    return any(own["kind"] == kind and words in own["text"] for own in found["findings"])


def covers(found, quantity, truth):
    low, high = next(own["interval"] for own in found["impact"] if own["quantity"] == quantity)
    return low <= truth <= high


def no_effect(seed):
    return bool(ended(store(seed, treated_share=(0.5, 0.2)[seed % 2]))["findings"])


def one_surface(seed):
    found = ended(store(seed, ctr=lambda rows: np.where(rows.surface == "home", 1.35, 1)))
    return says(found, "level", "rose where surface is home")


def mix_shift(seed):
    return says(ended(store(seed, search=0.6)), "mix", "nothing is shown to have improved")


def one_step(seed):
    found = ended(store(seed, cart=0.75))
    return says(found, "funnel", "checkout, step 2") and found["funnels"][0]["moved"] == ["checkout_step_2"]


def yearly(seed):
    """A run with no verdict has no yearly gain, and does not count."""
    log = store(seed, ctr=lambda _: 1.15)
    found = ended(log)
    if not found["impact"]:
        return None
    return covers(found, "revenue", 0.15 * log.attrs["attributed"] * VALUE), covers(
        found, "clicks", 0.15 * log.attrs["clicks"]
    )


def yearly_after_novelty(seed):
    log = store(seed, days=21, ctr=lambda rows: np.where(rows.age < 7, 1.4, 1.1))
    found = ended(log, 21)
    return covers(found, "clicks", 0.1 * log.attrs["clicks"]) if found["impact"] else None


def forecast(seed):
    """True lifts come from the prior. Whether daily reruns had a clear result by the date given on day 10, if any."""
    lift = 1 + np.random.default_rng([seed, 1]).normal(0, 0.1)
    log, prior = store(seed, 6000, 100, visits=0.05, ctr=lambda _: lift), {"prior_sd": 0.1, "sequential_users": 4000}
    outlook = analysed(log, day(10), statistics=prior)["decisions"][0]["outlook"]
    if not outlook or not outlook["date"] or outlook["date"] > day(99):
        return None
    later = analysed(log, date.fromisoformat(outlook["date"]) + timedelta(days=1), statistics=prior)
    intervals = [own["reading_interval"] for own in later["series"][0]["days"][10:]]
    return any(low * high > 0 for low, high in intervals)


# For each check: what each of its results counts, its runs, and the least and most that the share may be.
CHECKS = {
    no_effect: (["No effect: states any finding"], 200, 0, 0.05),
    one_surface: (["CTR +35% on one surface: named"], 40, 0.9, 1),
    mix_shift: (["Only the mix of surfaces moves: named, as no gain"], 40, 0.9, 1),
    one_step: (["One funnel step falls by 25%: it alone is named"], 40, 0.9, 1),
    yearly: (["CTR +15%: the yearly revenue's interval covers", "The same for clicks"], 100, 0.95, 1),
    yearly_after_novelty: (["CTR +40% for a week, then +10%: the yearly clicks' interval covers"], 40, 0.95, 1),
    forecast: (["A clear result comes by the forecast date"], 200, 0.5, 0.6),
}


def main():
    from benchmarks.verdicts import allowed

    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=float, default=1, help="multiplies each check's runs")
    parser.add_argument("--only", default="", help="the checks with these letters in their function's name")
    arguments, failed = parser.parse_args(), False
    print("| Situation | Runs | Share | Aim |\n|---|---|---|---|")
    with ProcessPoolExecutor(2) as pool:
        for check, (names, runs, least, most) in CHECKS.items():
            seeds = range(round(runs * arguments.scale) if arguments.only in check.__name__ else 0)
            found = np.array([own for own in pool.map(check, seeds) if own is not None]).reshape(-1, len(names))
            for name, hits in zip(names, found.sum(axis=0), strict=True) if len(found) else ():
                off = hits > allowed(most, len(found)) or len(found) - hits > allowed(1 - least, len(found))
                aim = f"{least:.0%} to {most:.0%}{' MISSED' * bool(off)}"
                print(f"| {name} | {len(found)} | {hits / len(found):.1%} | {aim} |", flush=True)
                failed |= off
    raise SystemExit(int(failed))


if __name__ == "__main__":
    main()
