"""Rates of wrong verdicts on simulated logs with a known truth: python -m benchmarks.verdicts --help"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from scipy.stats import binom

from benchmarks.situations import SITUATIONS


def allowed(bound, runs):
    """The most wrong runs that simulation error explains: a rate at its bound gives more once in 200 tries."""
    return int(binom.ppf(0.995, runs, bound))


def one_run(number, seed):
    return bool(SITUATIONS[number].is_wrong(seed))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=float, default=1, help="multiplies each situation's runs")
    parser.add_argument("--only", default="", help="the situations with these words in their name")
    parser.add_argument("--workers", type=int, default=2)
    arguments, failed = parser.parse_args(), False
    print("| Situation | Wrong if it | Runs | Wrong | Bound |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(arguments.workers) as pool:
        for number, case in enumerate(SITUATIONS):
            if arguments.only in case.name:
                runs = max(2, round(case.runs * arguments.scale))
                wrong = sum(pool.map(one_run, [number] * runs, range(runs)))
                over = wrong > allowed(case.bound, runs)
                bound = f"{100 * case.bound:g}%{' EXCEEDED' if over else ''}"
                print(f"| {case.name} | {case.wrong} | {runs} | {wrong / runs:.1%} | {bound} |", flush=True)
                failed |= over
    sys.exit(failed)


if __name__ == "__main__":
    main()
