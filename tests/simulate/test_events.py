import numpy as np

from abkit.simulate.events import Scenario, popular_items


def test_no_list_repeats_an_item():
    lists = popular_items(np.random.default_rng(1), items=40, lists=200, length=19)
    assert {len(set(items)) for items in lists} == {19}


def test_first_variant_is_the_control():
    assert Scenario(variants=3).variant_names == ["control", "treatment", "treatment_2"]
