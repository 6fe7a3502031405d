"""Offline tables as people and spreadsheets save them, and the warnings about them."""

import pandas as pd
import pytest

from tests.support import analyze, cli_json, refusal, write

LISTS = """model,user_id,item_id,score
control,1,a,0.9
control,1,é,0.5
control,2,a,0.2
control,2,c,0.1
new ranker,1,é,0.7
new ranker,1,a,0.2
new ranker,2,c,0.6
new ranker,2,a,0.3
"""
TRUTH = "user_id,item_id\n1,é\n2,c\n"
MRR = {"control": 0.5, "new ranker": 1}


def run(folder, *words, **files):
    write(folder, **{"recommendations_csv": LISTS, "truth_csv": TRUTH} | files)
    return cli_json("offline", folder, "--k", 2, *words)


def by_model(result, name="mrr@2"):
    return {row["variant"]: row["value"] for row in result["metrics"] if row["name"] == name}


def warnings(result):
    return " ".join(result["warnings"])


def test_clean_input_has_no_warning(tmp_path):
    result = run(tmp_path)
    assert (by_model(result), result["warnings"]) == (MRR, [])


@pytest.mark.parametrize(
    ("usual", "odd"),
    [("control", "CONTROL"), ("control", "Control."), ("control", "\uff43ontrol"), ("new ranker", "new\u00a0 ranker")],
)
def test_model_has_its_commonest_spelling(usual, odd, tmp_path):
    result = run(tmp_path, recommendations_csv=LISTS.replace(usual, odd, 1))
    assert (by_model(result), result["control"]) == (MRR, "control")
    assert result["warnings"] == [f"The model '{odd}' is read as '{usual}'."]


def test_spellings_are_shared_by_all_tables_and_the_control_flag(tmp_path):
    result = run(
        tmp_path,
        "--control",
        "NEW RANKER",
        previous_csv="model,user_id,item_id,rank\nControl,1,a,1\n",
        metrics_csv="model,metric,value\nCONTROL,AUC,50%\nNew Ranker,auc,0.6\n",
        preferences_csv="user_id,preferred\n1,Control\n2,CONTROL\n3,New ranker\n4,Tie\n",
    )
    assert result["control"] == "new ranker" and {row["variant"] for row in result["metrics"]} == set(MRR)
    assert by_model(result, "auc") == {"control": 0.5, "new ranker": 0.6}
    assert (by_model(result, "churn@2"), by_model(result, "preference")) == ({"control": 0.5}, {"control": 2 / 3})


def test_ready_made_metrics_find_their_experiment_in_any_letter_case(tmp_path):
    write(
        tmp_path, events_csv="ts,user_id,experiment,variant,event\n2026-01-05,a,e,control,click\n2026-01-05,b,e,t,click"
    )
    rows = "experiment,variant,metric,value\nE,Control,auc,0.5\nE,T,auc,0.6\nf,t,auc,0.9\n"
    write(tmp_path / "offline", metrics_csv=rows)
    assert [(row["variant"], row["value"]) for row in analyze(tmp_path)["experiments"][0]["offline"]] == [("t", 0.6)]


def test_separate_accent_is_the_same_id(tmp_path):
    assert by_model(run(tmp_path, truth_csv=TRUTH.replace("é", "e\u0301"))) == MRR


def test_empty_rows_are_no_rows_in_a_file_with_no_model_column(tmp_path):
    result = run(tmp_path, truth_csv=TRUTH + ",\n,\n", recommendations_als_csv="user_id,item_id,rank\n1,é,1\n,,\n")
    assert by_model(result) == MRR | {"als": 0.5}


def test_each_sheet_of_lists_is_a_model(tmp_path):
    lists = pd.read_csv(write(tmp_path, lists_csv=LISTS) / "lists.csv")
    folder = write(tmp_path / "offline", truth_csv=TRUTH)
    with pd.ExcelWriter(folder / "recommendations.xlsx") as book:
        pd.DataFrame({"note": ["Made in May"]}).to_excel(book, sheet_name="About", index=False)
        for model, rows in lists.groupby("model"):
            rows.drop(columns="model").to_excel(book, sheet_name=model, index=False)
    assert by_model(cli_json("offline", folder, "--k", 2)) == MRR


def test_comma_after_a_lone_zero_is_a_decimal_mark(tmp_path):
    write(tmp_path, metrics_csv="variant;metric;value\na;auc;0,275\nb;auc;0,312\n")
    assert by_model(cli_json("offline", tmp_path), "auc") == {"a": 0.275, "b": 0.312}


def test_refusal_shows_the_row_with_an_empty_cell(tmp_path):
    assert "variant Total, score 3.5" in refusal(
        "offline", write(tmp_path, recommendations_csv=LISTS + "Total,,,3.5\n")
    )


@pytest.mark.parametrize("column", ["score", "rank"])
def test_tied_lists_are_warned_of(column, tmp_path):
    result = run(tmp_path, recommendations_flat_csv=f"user_id,item_id,{column}\n1,a,1\n1,é,1\n2,a,1\n2,c,1\n")
    [warning] = result["warnings"]
    assert by_model(result, "ndcg@2")["flat"] == pytest.approx((1 + 0.63093) / 2)
    assert "tied in 2 of 2 lists of flat" in warning


def test_tied_scores_are_harmless_where_ranks_give_the_order(tmp_path):
    lists = "user_id,item_id,rank,score\n1,a,1,0\n1,é,2,0\n2,a,1,0\n2,c,2,0\n"
    assert run(tmp_path, recommendations_flat_csv=lists)["warnings"] == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"recs_als_csv": "user_id,item_id,rank\n1,17,1\n2,18,1\n"}, "No item_id of als (such as 17) occurs in"),
        ({"recs_als_csv": "user_id,item_id,rank\nu1,c,1\nu2,c,1\n"}, "No user_id of als (such as u1) occurs in"),
        ({"truth_csv": "user_id,item_id\n1,é\n02,c\n"}, "leading zeros or letter case (such as 2 against 02)"),
        ({"truth_csv": TRUTH + "2,9.78014E+12\n"}, "9.78014E+12 looks like a long number that a spreadsheet rounded"),
        ({"truth_csv": "user_id,item_id,rating\n1,a,1\n1,a,3\n"}, "with several grades"),
        ({"als_csv": LISTS}, "Not read as offline input: als.csv"),
        (
            {
                "truth_csv": "user_id,item_id,rating\n1,a,1\n",
                "predictions_csv": "model,user_id,item_id,prediction\ncontrol,1,a,2\nals,1,17,2\n",
            },
            "No prediction of als",
        ),
    ],
)
def test_input_that_would_mislead_is_warned_of(files, words, tmp_path):
    assert words in warnings(run(tmp_path, **files))


def test_percentage_among_an_items_features_is_a_fraction(tmp_path):
    items = "item_id,discount\na,10%\né,40%\nc,0.6\n"
    result = run(tmp_path, "--set", "offline.distance=euclidean", items_csv=items)
    assert by_model(result, "intra_list_diversity@2") == pytest.approx({"control": 0.4, "new ranker": 0.4})
