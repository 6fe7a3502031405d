"""Seeded error rates of the statistics, on simulated data: python -m benchmarks.study [RUNS]"""

import sys

import numpy as np

import abkit
from abkit.analysis.effects.estimates import ratio_arms
from abkit.analysis.effects.readings import direction, metric_row
from abkit.analysis.effects.stopping import Stopping
from abkit.config.settings import Statistics
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.simulate.events import Scenario, simulate_events
from abkit.simulate.history import simulate_history
from abkit.stats.agreement import Effects, MetaRegression, corrected_correlation

DAYS = 20


def users(kind, n, lift, rng):
    """Columns: numerator, denominator, and the numerator's past."""
    level, one = rng.lognormal(0, 0.8, n), np.ones(n)
    if kind == "ratio":
        shown, appetite = 1 + rng.poisson(10 * level), rng.beta(2, 18, n) * 0.8
        return np.c_[rng.binomial(shown, appetite * (1 + lift)), shown, rng.binomial(shown, appetite)]
    if kind == "rare":
        return np.c_[rng.random(n) < 0.004 * (1 + lift), one, level]
    spend = level * rng.lognormal(0, 0.6, n) * (1 + lift)
    return np.c_[
        spend * (rng.random(n) < 0.05) if kind == "zero-heavy" else spend, one, level * rng.lognormal(0, 0.4, n)
    ]


def row(samples, looks, binary=False):
    arms = ratio_arms(dict(zip("ct", map(Moments.of, samples), strict=True)), binary, False, True)
    return metric_row(Metric("m"), (arms["c"], arms["t"]), ("c", "t"), "primary", looks, Statistics())


SCENARIOS = {
    "ratio": ("ratio", 2000, 2000, 0.1),
    "skewed": ("skewed", 2000, 2000, 0.1),
    "zero-heavy": ("zero-heavy", 4000, 4000, 0.4),
    "small": ("skewed", 40, 40, 0.8),
    "unequal": ("skewed", 9000, 1000, 0.1),
    "rare": ("rare", 1500, 1500, 2.0),
}


def single_look(name, runs):
    """For the plain and the CUPED test: false-positive rate, coverage of the true lift, and power."""
    kind, n_control, n_treated, lift = SCENARIOS[name]
    rng, looks = np.random.default_rng(1), Stopping([{"c": n_control, "t": n_treated}])
    null, real = (
        [
            row([users(kind, n_control, 0, rng), users(kind, n_treated, true, rng)], looks, kind == "rare")
            for _ in range(runs)
        ]
        for true in (0, lift)
    )
    return {
        method: (
            np.mean([(part(r).p_value or 1) <= 0.05 for r in null]),
            np.mean([not (span := part(r).lift_interval) or span[0] <= lift <= span[1] for r in real]),
            np.mean([(part(r).p_value or 1) <= 0.05 for r in real]),
        )
        for method, part in (("plain", lambda r: r), ("CUPED", lambda r: r.cuped or r))
    }


UNEVEN_SPLITS = [(200, 1800), (1000, 9000), (4000, 6000)]


def uneven_split(n_control, n_treated, runs, lift=0.6):
    """Where 5% of users spend: false ships, coverage and power, of Welch's test with CUPED and of the verdict's."""
    rng, looks = np.random.default_rng(3), Stopping([{"c": n_control, "t": n_treated}])
    null, real = (
        [
            row([users("zero-heavy", n_control, 0, rng), users("zero-heavy", n_treated, true, rng)], looks)
            for _ in range(runs)
        ]
        for true in (0, lift)
    )

    def ships(effect):
        return (effect.p_value or 1) <= 0.05 and effect.difference > 0

    return {
        method: (
            np.mean([ships(part(r)) for r in null]),
            np.mean([not (span := part(r).lift_interval) or span[0] <= lift <= span[1] for r in real]),
            np.mean([ships(part(r)) for r in real]),
        )
        for method, part in (("Welch", lambda r: r.cuped or r), ("verdict", lambda r: r.reading))
    }


def peeking(method, lift, runs):
    """Shares of runs that ever say "ship", and whose interval always covers, with a look on each of 20 days."""
    rng, shipped, covered = np.random.default_rng(2), 0, 0
    for _ in range(runs):
        data = [users("ratio", 150 * DAYS, true, rng) for true in (0, lift)]
        rows = []
        for day in range(1, DAYS + 1):
            enrolled = [{"c": 150 * d, "t": 150 * d} for d in range(1, day + 1)]
            running = method != "fixed-horizon" and (day < DAYS or method == "always-valid")
            planned = 300 * DAYS if method == "group-sequential" else None
            looks = Stopping(enrolled[-1:] if method == "fixed-horizon" else enrolled, running, planned)
            rows.append(row([sample[: 150 * day] for sample in data], looks))
        shipped += any(direction(r, "up") > 0 for r in rows)
        covered += all(not (span := r.reading.lift_interval) or span[0] <= lift <= span[1] for r in rows)
    return shipped / runs, covered / runs


def agreement(runs, experiments=60, correlation=0.7):
    """Mean naive and corrected correlation, coverage of the corrected interval, and of held-out predictions."""
    found = []
    for seed in range(runs):
        table = simulate_history(experiments, correlation, seed)
        x, y = (table[table.metric == name] for name in ("ndcg@10", "ctr"))
        lifts = [(part.value / part.control_value - 1).to_numpy() for part in (x, y)]
        errors = [((part.standard_error / part.control_value) ** 2).to_numpy() for part in (x, y)]
        effects = Effects(x.experiment.factorize()[0], *lifts, *errors, np.zeros(len(x)))
        if corrected := corrected_correlation(effects, 0.05):
            covers = corrected[2][0] <= correlation <= corrected[2][1]
            found.append((np.corrcoef(*lifts)[0, 1], corrected[0], covers, MetaRegression(effects).held_out(0.05)[0]))
    return np.mean(found, axis=0)


def whole_logs(runs):
    """Healthy logs through the whole product: the share with a failed check, and each true lift's coverage."""
    truth = dict.fromkeys(("ctr", "long_ctr", "take_rate", "attributed_revenue_per_user"), 0.12) | {"retention_d7": 0}
    failed, covered = 0, []
    for seed in range(runs):
        [found] = abkit.analyze(simulate_events(Scenario(users=1000, days=14, seed=seed)))._analysis.experiments
        failed += any(check.status == "fail" for check in found.checks)
        spans = {metric.name: metric.lift_interval for metric in found.metrics}
        covered.append([spans[name][0] <= lift <= spans[name][1] for name, lift in truth.items()])
    return failed / runs, dict(zip(truth, np.mean(covered, axis=0).round(3).tolist(), strict=True))


def not_ratios(runs):
    """False-positive rates of a quantile and of the jackknifed metrics, over logs with no effect."""
    config = {"metrics": {"median": {"type": "quantile", "quantile": 0.5, "value": "watch_pct"}}}
    logs = (simulate_events(Scenario(users=1500, days=10, pre_days=0, lift=0, seed=seed)) for seed in range(runs))
    names = ["median", "sales_gini", "catalogue_coverage"]
    p_values = [abkit.analyze(log, config=config).to_frame().set_index("name").p_value[names] for log in logs]
    return dict(zip(names, np.mean(np.array(p_values) <= 0.05, axis=0).tolist(), strict=True))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    print("| data | method | false positives | coverage | power |\n|---|---|---|---|---|")
    for scenario in SCENARIOS:
        for label, rates in single_look(scenario, count).items():
            print(f"| {scenario} | {label} | " + " | ".join(f"{rate:.1%}" for rate in rates) + " |", flush=True)
    print("\n| control, treatment | test | false ship | coverage | power |\n|---|---|---|---|---|")
    for sizes in UNEVEN_SPLITS:
        for label, rates in uneven_split(*sizes, count).items():
            print(f"| {sizes[0]}, {sizes[1]} | {label} | " + " | ".join(f"{rate:.1%}" for rate in rates) + " |")
    print("\n| 20 daily looks | false ship | always covers | power |\n|---|---|---|---|")
    for label in ("fixed-horizon", "always-valid", "group-sequential"):
        false, (power, covers) = peeking(label, 0, count // 4)[0], peeking(label, 0.1, count // 4)
        print(f"| {label} | {false:.1%} | {covers:.1%} | {power:.1%} |", flush=True)
    print("\nnaive, corrected, interval coverage, held-out coverage:", agreement(count // 10).round(3), flush=True)
    print("failed checks, coverage:", whole_logs(count // 10))
    print("false positives:", not_ratios(count // 20))
