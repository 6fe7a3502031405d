"""Where a limit leaves something out, a notice says what, and names the setting."""

import numpy as np
import pandas as pd
import pytest

from tests.support import START, analyze


def users(count=2000, **levels):
    """A table of users, with so many equally common values in each column."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"user_id": range(count), "variant": ["control", "test"] * (count // 2)})
    columns = {name: [f"v{user // 2 % values}" for user in range(count)] for name, values in levels.items()}
    return table.assign(converted=rng.integers(2, size=count), **columns)


def impressions(**levels):
    """Lists of five items, with so many values in each column."""
    rng = np.random.default_rng(0)
    shown = pd.DataFrame(np.ndindex(100, 5), columns=["user_id", "position"])
    shown["variant"] = np.where(shown.user_id % 2, "test", "control")
    shown["item_id"] = shown.index % 60
    columns = {name: [f"v{n}" for n in rng.integers(values, size=len(shown))] for name, values in levels.items()}
    shown = shown.assign(event="impression", timestamp=START, **columns)
    return pd.concat([shown, shown.sample(frac=0.3, random_state=0).assign(event="click")])


def experiment(rows, **config):
    return analyze(rows, config=config)["experiments"][0]


def notice(result, words):
    return " ".join(text for text in result["notices"] if words in text)


def test_21st_segment_is_named_and_can_be_chosen():
    table = users(200, **{f"trait_{n:02}": 2 for n in range(1, 22)})
    assert "leaves out trait_21. users.segments" in notice(experiment(table), "tried as segments")
    chosen = experiment(table, users={"segments": ["trait_21"]})
    assert [segment["name"] for segment in chosen["segments"]] == ["trait_21"]
    assert not notice(chosen, "tried as segments")
    assert not notice(experiment(table.drop(columns="trait_21")), "tried as segments")


@pytest.mark.parametrize(
    ("countries", "named", "said"),
    [
        (9, False, ""),
        (10, False, "some or all levels of country: with no setting it takes at most 8"),
        (31, True, ""),
        (32, True, "only the 30 commonest levels of country"),
        (100, True, "the levels of country that have under 30 users"),
    ],
)
def test_covariate_levels_beyond_a_limit_are_said(countries, named, said):
    result = experiment(users(country=countries), statistics={"covariates": ["country"]} if named else {})
    text = notice(result, "levels")
    assert said in text and "statistics.covariates" in text if said else not text


def test_columns_with_no_breakdown_are_named_and_can_be_chosen():
    rows = impressions(page=30, shelf=2, surface=3, widget=2)
    usual = experiment(rows)
    assert "leaves out widget. experiment.breakdowns" in notice(usual, "only a few columns")
    assert notice(usual, "over 20 values get").endswith("experiment.breakdowns names them: page.")
    chosen = experiment(rows, experiment={"breakdowns": ["widget", "page"]})
    assert not notice(chosen, "get a breakdown")
    assert "rarer values of page are shown together" in notice(chosen, "at most 20 levels")


def test_fourth_column_of_items_is_named(tmp_path):
    impressions().to_csv(tmp_path / "events.csv", index=False)
    kinds = {name: ["x", "y"] * 30 for name in ("category", "department", "genre", "tier")}
    pd.DataFrame({"item_id": range(60), **kinds}).to_csv(tmp_path / "items.csv", index=False)
    assert "leaves out tier." in notice(experiment(tmp_path), "only a few columns")


def test_served_lists_say_that_they_stop_short_of_k():
    assert notice(experiment(impressions(), offline={"k": [5, 500]}), "at most 100").endswith("offline.k asks for 500.")


def test_deciding_metric_with_no_error_correlations_is_named():
    rng = np.random.default_rng(1)
    table = users(200).assign(**{f"clicks_{n:02}": rng.poisson(2, 200) for n in range(1, 13)})
    assert "leaves out clicks_12." in notice(experiment(table), "correlations")
