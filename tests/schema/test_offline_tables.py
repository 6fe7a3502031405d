"""What the names in an offline folder mean, with no engine."""

import pytest

from abkit.schema.offline_tables import TABLES, control_team, is_code, is_feature, knows, model_of_file, table_of_file


@pytest.mark.parametrize(
    ("name", "extension", "table"),
    [
        ("Recs-ALS.csv", ".csv", "recommendations"),
        ("ground truth.csv.gz", ".csv", "truth"),
        ("robust04.qrels", ".qrels", "truth"),
        ("train.qrels", ".qrels", "train"),
        ("testimonials.csv", ".csv", None),
    ],
)
def test_file_is_the_table_that_its_first_word_or_its_extension_names(name, extension, table):
    assert table_of_file(name, extension) == table


def test_every_table_can_be_given_under_its_own_name():
    assert [table_of_file(f"{table}.csv", ".csv") for table in TABLES] == [*TABLES]


def test_model_follows_the_first_word_of_the_file():
    assert [model_of_file(name) for name in ("recs_two_tower.csv.gz", "recs.csv")] == ["two_tower", "model"]


def test_list_needs_a_rank_or_a_score():
    assert TABLES["recommendations"].unmet({"user_id", "item_id"}) == ["rank or score"]
    assert TABLES["recommendations"].unmet({"user_id", "item_id", "score"}) == []


def test_columns():
    assert knows("Movie ID") and not knows("Export")
    assert is_feature("genre") and not is_feature("product_name")
    assert is_code("brand_id") and not is_code("price")


def test_control_team_is_named_like_one_or_else_the_first():
    assert (control_team(["als", "baseline"]), control_team(["als", "knn"])) == ("baseline", "als")
