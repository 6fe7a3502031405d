"""A simulated history of experiments in which the true correlation of offline and online lifts is known."""

import numpy as np
import pandas as pd

# Each offline metric's control value, and its true correlation with CTR as a share of the one asked for.
OFFLINE = {"ndcg@10": (0.21, 1.0), "recall@10": (0.30, 0.6), "coverage@10": (0.45, 0.0)}
CTR, ONLINE_SPREAD, OFFLINE_SPREAD, OFFLINE_ERROR = 0.08, 0.03, 0.06, 0.01


def simulate_history(experiments: int, correlation: float, seed: int) -> pd.DataFrame:
    """A quarter of the experiments have two variants, which share their control's error."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(1, experiments + 1):
        online_error = ONLINE_SPREAD * rng.uniform(0.4, 1.1)
        shared = rng.normal(size=1 + len(OFFLINE))
        variants = "bc" if rng.random() < 0.25 else "b"
        for variant in variants:
            quality = rng.normal()
            noise = (shared + rng.normal(size=len(shared))) / np.sqrt(2)
            lifts = [("ctr", "online", CTR, ONLINE_SPREAD * quality, online_error)]
            for name, (base, share) in OFFLINE.items():
                link = share * correlation
                true_lift = OFFLINE_SPREAD * (link * quality + np.sqrt(1 - link**2) * rng.normal())
                lifts.append((name, "offline", base, true_lift, OFFLINE_ERROR))
            for (name, kind, base, lift, error), z in zip(lifts, noise, strict=True):
                value = round(base * (1 + lift + error * z), 6)
                rows.append((f"simulated_{number:03}", variant, name, kind, base, value, round(base * error, 6)))
    return pd.DataFrame(
        rows, columns=["experiment", "variant", "metric", "kind", "control_value", "value", "standard_error"]
    )
