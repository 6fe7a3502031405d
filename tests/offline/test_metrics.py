"""Offline metrics against worked examples, trec_eval, ranx, SciPy and brute force."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy import stats
from scipy.spatial import distance

from tests.support import analyze, cli_json, metrics, refusal, shared, write


def values(folder, *ks, variant=None):
    found = cli_json("offline", folder, *(word for k in ks for word in ("--k", k)))
    return {row["name"]: row["value"] for row in found["metrics"] if variant in (None, row["variant"])}


LIST = "user_id,item_id,rank\n" + "".join(f"u,{item},{n}\n" for n, item in enumerate("abcde", 1))


def test_worked_examples(tmp_path):
    found = values(write(tmp_path, recommendations_csv=LIST, truth_csv="user_id,item_id\nu,a\nu,c\nu,e\n"), 3, 4, 5)
    assert [found[f"{m}@{k}"] for m in ("precision", "recall") for k in (3, 4, 5)] == pytest.approx(
        [2 / 3, 1 / 2, 3 / 5, 2 / 3, 2 / 3, 1]
    )
    assert [found[m] for m in ("arhr@5", "mar@5", "cg@5")] == pytest.approx([1 + 1 / 3 + 1 / 5, 2 / 3, 3])
    write(tmp_path, truth_csv="user_id,item_id\n" + "".join(f"u,{item}\n" for item in "ewxyz"))
    assert values(tmp_path, 5)["map@5"] == pytest.approx(0.04)
    write(tmp_path, abkit_toml="[offline]\nap_denominator = 'hits'")
    assert values(tmp_path, 5)["map@5"] == pytest.approx(0.2)


def test_trec_files_give_the_published_values():
    found = values(shared("trec"), 10, 100)
    rounded = [round(found[f"{name}@{k}"], 4) for k in (10, 100) for name in ("precision", "recall", "map", "ndcg")]
    assert rounded == [0.3, 0.0317, 0.0259, 0.3016, 0.2467, 0.498, 0.1622, 0.3916]


def random_case(folder, seed, ties=True):
    rng = np.random.default_rng(seed)

    def table(low, high, draw, users=50):
        return {
            f"u{u}": {f"i{i}": draw() for i in rng.choice(25, rng.integers(low, high), replace=False)}
            for u in range(users)
        }

    def frame(nested, name):
        return pd.DataFrame(
            [(u, i, v) for u, row in nested.items() for i, v in row.items()], columns=["user_id", "item_id", name]
        )

    runs = {name: table(2, 9, lambda: float(rng.integers(5) if ties else rng.random()), 48) for name in "ab"}
    truth, train = table(3, 8, lambda: int(rng.integers(1, 4))), table(1, 6, lambda: 1)
    pd.concat(frame(run, "score").assign(model=name) for name, run in runs.items()).to_csv(
        folder / "recommendations.csv", index=False
    )
    frame(truth, "relevance").to_parquet(folder / "truth.parquet")
    frame(train, "n").to_csv(folder / "train.csv", index=False)
    return runs, truth, train, frame


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_pytrec_eval_and_a_paired_t_test(seed, tmp_path):
    runs, truth, *_ = random_case(tmp_path, seed)
    write(tmp_path, abkit_toml="[offline]\nties = 'id_descending'")
    names = {"precision": "P", "recall": "recall", "map": "map_cut", "ndcg": "ndcg_cut", "hit_rate": "success"}
    judge = pytrec_eval.RelevanceEvaluator(truth, {f"{measure}.3,10" for measure in names.values()})
    a, b = (pd.DataFrame(judge.evaluate(run)).T.reindex(truth).fillna(0) for run in runs.values())
    rows = {row["name"]: row for row in cli_json("offline", tmp_path, "--k", 3, "--k", 10)["comparisons"]}
    for (name, measure), k in itertools.product(names.items(), (3, 10)):
        x, y, row = a[f"{measure}_{k}"], b[f"{measure}_{k}"], rows[f"{name}@{k}"]
        assert [row["control_value"], row["value"], row["p_value"]] == pytest.approx(
            [x.mean(), y.mean(), stats.ttest_rel(x, y).pvalue], abs=1e-9
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_agrees_with_ranx(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    ranx = pytest.importorskip("ranx", reason="ranx is not installed; see docs/architecture.md")
    runs, truth, *_ = random_case(tmp_path, 4, ties=False)
    names = [f"{name}@5" for name in ("precision", "recall", "f1", "hit_rate", "map", "mrr", "dcg", "ndcg")]
    peer = ranx.evaluate(ranx.Qrels(truth), ranx.Run(runs["a"]), [*names, "ndcg_burges@5"], make_comparable=True)
    found = values(tmp_path, 5, variant="a")
    assert [found[name] for name in names] == pytest.approx([peer[name] for name in names], abs=1e-9)
    write(tmp_path, abkit_toml="[offline]\ngain = 'exponential'")
    assert values(tmp_path, 5, variant="a")["ndcg@5"] == pytest.approx(peer["ndcg_burges@5"], abs=1e-9)


@pytest.mark.parametrize(
    ("measure", "source"),
    [("cosine", "cooccurrence"), ("jaccard", "features"), ("euclidean", "features"), ("pearson", "features")],
)
def test_other_metrics_agree_with_brute_force(measure, source, tmp_path):
    runs, truth, train, frame = random_case(tmp_path, 5, ties=False)
    items = [f"i{n}" for n in range(25)]
    features = pd.DataFrame(np.random.default_rng(0).random((25, 9)).round(2), index=items).where(lambda f: f > 0.4, 0)
    features.add_prefix("f").to_csv(tmp_path / "items.csv", index_label="item_id")
    frame(runs["b"], "score").assign(model="a").to_csv(tmp_path / "previous.csv", index=False)
    write(
        tmp_path,
        recent_csv="user_id\nu1\nu2\n",
        abkit_toml=f"[offline]\ndistance = '{measure}'\nsimilarity = '{source}'",
    )
    top, before = ({u: sorted(row, key=row.get, reverse=True)[:4] for u, row in run.items()} for run in runs.values())
    seen = Counter(item for row in train.values() for item in row)
    popular = sorted(seen, key=lambda item: (-seen[item], item))[:4]
    shown = np.array([sum(item in row for row in top.values()) for item in items])
    vectors = features if source == "features" else pd.DataFrame(train).fillna(0)
    kind = "correlation" if measure == "pearson" else measure
    churn = {u: np.mean([item not in before[u] for item in row]) for u, row in top.items()}
    hits = {u: len(set(top.get(u, ())) & set(row)) for u, row in truth.items()}
    expected = {
        "coverage": (shown > 0).mean(),
        "entropy": stats.entropy(shown, base=2),
        "gini": abs(shown[:, None] - shown).mean() / 2 / shown.mean(),
        "inter_list_diversity": np.mean(
            [1 - len(set(a) & set(b)) / 4 for a, b in itertools.combinations(top.values(), 2)]
        ),
        "intra_list_diversity": np.mean(
            [
                distance.pdist(vectors.loc[row] > 0 if kind == "jaccard" else vectors.loc[row], kind).mean()
                for row in top.values()
            ]
        ),
        "novelty": np.mean([np.mean([-np.log2(seen[item] / 50) for item in row]) for row in top.values()]),
        "average_popularity": np.mean([np.mean([seen[item] for item in row]) for row in top.values()]),
        "serendipity": np.mean([len(set(top.get(u, ())) & set(row) - set(popular)) / 4 for u, row in truth.items()]),
        "mcc": np.mean(
            [
                np.corrcoef(np.arange(25) < 4, [1] * h + [0] * (25 - len(truth[u])) + [1] * (len(truth[u]) - h))[0, 1]
                for u, h in hits.items()
            ]
        ),
        "churn": np.mean(list(churn.values())),
        "responsiveness": (churn["u1"] + churn["u2"]) / 2,
    }
    found = values(tmp_path, 4, variant="a")
    assert {name: found[f"{name}@4"] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert found["user_coverage"] == 48 / 50


def test_ratings_agree_with_scipy(tmp_path):
    rng = np.random.default_rng(1)
    rated = pd.DataFrame({"user_id": np.repeat(range(5), 12), "item_id": range(60), "rating": rng.integers(1, 6, 60)})
    guess = (rated.rating + rng.normal(size=60)).round()
    rated.to_csv(tmp_path / "truth.csv", index=False)
    rated.drop(columns="rating").assign(prediction=guess).to_csv(tmp_path / "predictions.csv", index=False)
    tests = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
    expected = {
        n: np.mean([t(guess[u.index], u.rating)[0] for _, u in rated.groupby("user_id")]) for n, t in tests.items()
    }
    error = guess - rated.rating
    assert values(tmp_path) == pytest.approx(
        expected | {"mae": error.abs().mean(), "rmse": (error**2).mean() ** 0.5}, abs=1e-9
    )


def test_preferences_surveys_and_ready_made_numbers(tmp_path):
    votes = "".join(f"u{n},{choice}\n" for n, choice in enumerate(["b"] * 9 + ["a"] * 2 + ["tie"] * 4))
    write(
        tmp_path,
        preferences_csv="user_id,preferred\n" + votes,
        metrics_csv="variant,metric,value\na,auc,0.5\nb,auc,0.6\n",
    )
    write(tmp_path, survey_csv="variant,user_id,score\na,1,2\na,2,3\na,3,3\nb,4,5\nb,5,3\n")
    rows = {row["name"]: row for row in cli_json("offline", tmp_path)["comparisons"]}
    assert rows["preference"]["p_value"] == pytest.approx(stats.binomtest(9, 11).pvalue)
    assert rows["trust_score"]["p_value"] == pytest.approx(stats.ttest_ind([2, 3, 3], [5, 3], equal_var=False).pvalue)
    assert rows["auc"]["lift"] == pytest.approx(0.2)


def test_warnings_and_refusals(tmp_path):
    write(
        tmp_path,
        recommendations_csv=LIST + "u,a,6\n",
        truth_csv="user_id,item_id\nu,A\n",
        train_csv="user_id,item_id\nu,A\n",
    )
    warnings = " ".join(cli_json("offline", tmp_path)["warnings"])
    assert all(words in warnings for words in ("repeat", "shorter than k", "also in train", "overlap"))
    write(tmp_path, recommendations_csv="model,user_id,item_id,rank\nals,1,a,1\nals,2,a,1\nals,3,a,1\nasl,1,b,2\n")
    assert "asl (1)" in " ".join(cli_json("offline", tmp_path)["warnings"])
    for lists, words in (
        (LIST + "u,f,sixth\n", "not a number"),
        (LIST + ",f,6\n", "user_id is empty"),
        ("user_id,item_id\nu,a\n", "no rank or score"),
    ):
        assert words in refusal("offline", write(tmp_path, recommendations_csv=lists))


@pytest.mark.parametrize("name", ["offline", "Offline", "OFFLINE"])
def test_catalogue_in_the_offline_folder_counts_in_any_letter_case(name, tmp_path):
    write(
        tmp_path,
        events_csv="timestamp,user_id,variant,event,item_id\n2026-01-05,a,control,purchase,x\n2026-01-05,b,t,purchase,y",
    )
    write(
        tmp_path / name,
        items_csv="item_id\nv\nw\nx\ny\nz",
        recommendations_csv="variant,user_id,item_id,rank\ncontrol,a,x,1\nt,a,y,1",
        truth_csv="user_id,item_id\na,x",
    )
    assert metrics(analyze(tmp_path))["catalogue_coverage"]["value"] == 1 / 5
