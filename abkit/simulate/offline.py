"""Simulated offline input: lists in which the treatment finds more of what users go on to like."""

import numpy as np
import pandas as pd

from abkit.simulate.events import Scenario, popular_items

LENGTH, LIKED, TRAINED = 10, 4, 5
CATEGORIES = ["comedy", "documentary", "drama", "kids", "music", "news", "sport", "travel"]


def simulate_offline(scenario: Scenario, users: int) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng([scenario.seed, 1, 1])
    pool = popular_items(rng, scenario.items, users, LENGTH + LIKED + TRAINED)
    fillers, liked, trained = np.split(pool, [LENGTH, LENGTH + LIKED], axis=1)

    def rows(items: np.ndarray) -> pd.DataFrame:
        owners = np.repeat(np.arange(users), items.shape[1])
        return pd.DataFrame(
            {"user_id": np.char.add("u", owners.astype(str)), "item_id": np.char.add("i", items.ravel().astype(str))}
        )

    luck, places = rng.random(liked.shape), rng.permuted(np.tile(np.arange(LENGTH), (users, 1)), axis=1)[:, :LIKED]
    lists = []
    for number, variant in enumerate(scenario.variant_names):
        is_hit = luck + rng.normal(0, 0.1, luck.shape) < 0.3 * (1 + scenario.lift * (number > 0))
        items = fillers.copy()
        np.put_along_axis(items, places, np.where(is_hit, liked, np.take_along_axis(items, places, axis=1)), axis=1)
        lists.append(rows(items).assign(variant=variant, rank=np.tile(np.arange(1, LENGTH + 1), users)))
    catalogue = [f"i{item}" for item in range(2 * scenario.items)]
    return {
        "offline/recommendations": pd.concat(lists)[["variant", "user_id", "item_id", "rank"]],
        "offline/truth": rows(liked).assign(relevance=rng.integers(1, 4, liked.size)),
        "offline/train": rows(trained),
        "items": pd.DataFrame({"item_id": catalogue, "category": rng.choice(CATEGORIES, len(catalogue))}),
    }
