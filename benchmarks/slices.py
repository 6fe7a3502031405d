"""How often a slice's interval covers the truth, and its levels falsely differ.

python -m benchmarks.slices [SEEDS [DESIGN]...]
"""

import sys
import tomllib
from collections import defaultdict

import numpy as np

import abkit
from abkit.simulate.designs import settings_text, simulate_design
from abkit.simulate.events import Scenario, simulate_events

LIFT, DAYS = 0.12, 14
ONCE = {"end": "2026-01-17", "looks": "once"}
# Each design's users, and its questions. Every level has the same true lift.
BY_REGION = {"by": "region"}
QUESTIONS = {
    "users": BY_REGION,
    "days": BY_REGION | {"from_": "2026-01-12"},
    "after the first days": BY_REGION | {"after_days": 3},
    "impressions": {"by": "position"},
}
DESIGNS = {
    "plain": (6000, QUESTIONS | {"about 150 users a level": {"by": ["region", "platform"], "where": "city < 'c5'"}}),
    "ramp": (24_000, QUESTIONS),
    "trigger": (50_000, QUESTIONS),
    "clusters": (6000, QUESTIONS),
}


def with_levels(rows, seed):
    """Each user has one of 10 regions and of 20 cities, at random."""
    user = rows.user_id.cat.codes.to_numpy()
    rng = np.random.default_rng([seed, 7])
    labels = {"region": ("r", 10), "city": ("c", 20)}
    drawn = {name: rng.integers(count, size=user.max() + 1)[user] for name, (_, count) in labels.items()}
    return rows.assign(**{name: np.char.add(labels[name][0], drawn[name].astype(str)) for name in labels})


def log_with_levels(seed, users):
    return with_levels(simulate_events(Scenario(users=users, days=DAYS, lift=LIFT, seed=seed)), seed)


def log_and_settings(design, users, seed):
    if design == "plain":
        return log_with_levels(seed, users), {"experiment": ONCE}
    rows, script = simulate_design(design, Scenario(users=users, days=DAYS, lift=LIFT, seed=seed))
    if design == "trigger":
        # Most of those who never trigger would only take time.
        rows = rows[rows.user_id.isin(rows.user_id[rows.event == "widget_view"]) | (rows.user_id.cat.codes % 20 == 0)]
    settings = tomllib.loads(settings_text(script))
    return with_levels(rows, seed), settings | {"experiment": settings["experiment"] | ONCE}


def main(seeds, designs):
    print(
        "| Design | Slice | Intervals | Cover, adjusted | Cover, plain | Levels falsely differ |\n" + "|---" * 6 + "|"
    )
    for design in designs:
        users, questions = DESIGNS[design]
        adjusted, plain, differ = defaultdict(list), defaultdict(list), defaultdict(list)
        for seed in range(seeds):
            rows, settings = log_and_settings(design, users, seed)
            with abkit.open_logs(rows, config=settings) as logs:
                for name, question in questions.items():
                    result = logs.slice(**question, metric="ctr")
                    tested = [row for row in result.metrics if row.lift_interval and row.reading.lift_interval]
                    adjusted[name] += [row.reading.lift_interval for row in tested]
                    plain[name] += [row.lift_interval for row in tested]
                    differ[name] += [test.p_value <= 0.05 for test in result.heterogeneity if test.p_value is not None]
        for name in questions:
            covers = [np.mean([low <= LIFT <= high for low, high in spans[name]]) for spans in (adjusted, plain)]
            cells = [f"{len(plain[name]):,}", *(f"{share:.1%}" for share in covers)]
            print(
                f"| {design} | {name} | {' | '.join(cells)} | {sum(differ[name])} of {len(differ[name])} |", flush=True
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or DESIGNS)
