"""Rates of wrong verdicts on simulated logs with a known truth: python -m benchmarks.verdicts --help"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.stats import binom

from benchmarks import faults, guardrails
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


def fault_table(pool, only, runs):
    """Print a row for each fault and place, and return whether any cell is out of bounds."""
    print(f"\n| Fault, {runs} runs a cell | In | Sizes | Small | Medium | Large |\n|---|---|---|---|---|---|")
    failed = False
    for number, fault in enumerate(faults.FAULTS):
        for both in (False, True) if only in fault.name else ():
            jobs = {
                (size, lift): [
                    pool.submit(faults.cell, number, both, size, lift, seeds) for seeds in faults.batches(runs)
                ]
                for size in fault.sizes
                for lift in faults.lifts_of(fault)
            }
            counts = {key: np.sum([job.result() for job in of_cell], axis=0) for key, of_cell in jobs.items()}
            over = any(wrong > allowed(faults.MOST_WRONG, runs) for wrong, _ in counts.values())
            texts = [_size_text([counts[size, lift] / runs for lift in faults.lifts_of(fault)]) for size in fault.sizes]
            sizes = ", ".join(f"{size:.0%}" if size < 1 else f"{size:,}" for size in fault.sizes)
            place = "both" if both else "one"
            print(
                f"| {fault.name} | {place} | {sizes} | {' | '.join(texts)}{' EXCEEDED' if over else ''} |", flush=True
            )
            failed |= over
    return failed


def _size_text(cells):
    """The share of wrong verdicts at each true lift, and in brackets the share of runs with none."""
    return (
        f"{' / '.join(f'{100 * wrong:.0f}' for wrong, _ in cells)} ({100 * np.mean([lost for _, lost in cells]):.0f})"
    )


def healthy_table(pool, only, runs):
    print("\n| Healthy log | Runs | No verdict or Invalid |\n|---|---|---|")
    failed = False
    for name in (name for name in faults.HEALTHY if only in name):
        seeds = faults.batches(runs)
        lost = sum(pool.map(faults.healthy, [name] * len(seeds), seeds))
        over = lost > allowed(faults.MOST_LOST, runs)
        print(f"| {name} | {runs} | {lost / runs:.1%}{' EXCEEDED' if over else ''} |", flush=True)
        failed |= over
    return failed


def guardrail_table(pool, runs):
    print(
        f"\n| Users, {runs:,} runs | Loss in conversion | Loss in retention | Held | Held at equal levels |"
        "\n|---|---|---|---|---|"
    )
    jobs = [pool.submit(guardrails.held, *case, runs) for case in guardrails.CASES]
    for (users, conversion, retention), job in zip(guardrails.CASES, jobs, strict=True):
        ours, equal = job.result()
        print(f"| {users:,} | {conversion:.0%} | {retention:.0%} | {ours:.1%} | {equal:.1%} |", flush=True)


def situation_table(pool, only, scale):
    print("\n| Situation | Wrong if it | Runs | Wrong | Bound |\n|---|---|---|---|---|")
    failed = False
    for number, case in enumerate(SITUATIONS):
        if only in case.name:
            runs = max(2, round(case.runs * scale))
            wrong = sum(pool.map(one_run, [number] * runs, range(runs)))
            over = wrong > allowed(case.bound, runs)
            bound = f"{100 * case.bound:g}%{' EXCEEDED' if over else ''}"
            print(f"| {case.name} | {case.wrong} | {runs} | {wrong / runs:.1%} | {bound} |", flush=True)
            failed |= over
    return failed


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=float, default=1, help="multiplies each situation's runs; 0 for none")
    parser.add_argument("--only", default="", help="the rows with these words in their name")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--design-runs", type=int, default=2000, help="of each design, from its summary; 0 for none")
    parser.add_argument("--fault-runs", type=int, default=200, help="of each cell of the faults; 0 for none")
    parser.add_argument("--healthy-runs", type=int, default=400, help="of each healthy log; 0 for none")
    parser.add_argument("--guardrail-runs", type=int, default=2000, help="of each loss; 0 for none")
    arguments = parser.parse_args()
    tables = {
        design_table: arguments.design_runs,
        situation_table: arguments.scale,
        fault_table: arguments.fault_runs,
        healthy_table: arguments.healthy_runs,
    }
    with ProcessPoolExecutor(arguments.workers) as pool:
        failures = [table(pool, arguments.only, runs) for table, runs in tables.items() if runs]
        if arguments.guardrail_runs and not arguments.only:
            guardrail_table(pool, arguments.guardrail_runs)
    sys.exit(int(any(failures)))


if __name__ == "__main__":
    main()
