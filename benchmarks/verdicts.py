"""Rates of wrong verdicts on simulated logs with a known truth: python -m benchmarks.verdicts --help"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from scipy.stats import binom

from benchmarks.designs import CASES, rates
from benchmarks.situations import SITUATIONS


def allowed(bound, runs):
    """The most wrong runs that simulation error explains: a rate at its bound gives more once in 200 tries."""
    return int(binom.ppf(0.995, runs, bound))


def one_run(number, seed):
    return bool(SITUATIONS[number].is_wrong(seed))


def design_table(pool, only, runs):
    """Print each design's rates, and return whether any is out of bounds."""
    chosen, failed = [number for number, case in enumerate(CASES) if only in case.name], False
    print(f"| Design, {runs:,} runs | True lift | Bias | Coverage | False claims | Power |\n|---|---|---|---|---|---|")
    for number, (bias, coverage, false, power) in zip(
        chosen, pool.map(rates, chosen, [runs] * len(chosen)), strict=True
    ):
        over = not 0.93 <= coverage <= 0.97 or false * runs > allowed(0.025, runs)
        cells = f"{CASES[number].lift:+.0%} | {100 * bias:+.2f} | {coverage:.1%} | {false:.1%} | {power:.1%}"
        print(f"| {CASES[number].name} | {cells}{' EXCEEDED' if over else ''} |", flush=True)
        failed |= over
    return failed


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=float, default=1, help="multiplies each situation's runs")
    parser.add_argument("--only", default="", help="the situations with these words in their name")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--design-runs", type=int, default=2000, help="of each design, from its summary; 0 for none")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers) as pool:
        failed = bool(arguments.design_runs) and design_table(pool, arguments.only, arguments.design_runs)
        print("\n| Situation | Wrong if it | Runs | Wrong | Bound |\n|---|---|---|---|---|")
        for number, case in enumerate(SITUATIONS):
            if arguments.scale and arguments.only in case.name:
                runs = max(2, round(case.runs * arguments.scale))
                wrong = sum(pool.map(one_run, [number] * runs, range(runs)))
                over = wrong > allowed(case.bound, runs)
                bound = f"{100 * case.bound:g}%{' EXCEEDED' if over else ''}"
                print(f"| {case.name} | {case.wrong} | {runs} | {wrong / runs:.1%} | {bound} |", flush=True)
                failed |= over
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
