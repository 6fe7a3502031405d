"""TREC files, and trec_eval's conventions."""

import gzip
import itertools
import math

import numpy as np
import pytest
import pytrec_eval

from tests.support import cli_json, refusal, shared, write

RUN = "1 Q0 a 1 2.125 bm25\n1 Q0 b#2 2 1.250 bm25\n2 Q0 a 1 3 bm25\n2 Q0 c 2 -1e-3 bm25\n"
QRELS = "1 0 a 0\n1 0 b#2 1\n2 0 a 2\n"
MRR = (1 / 2 + 1) / 2


def scores(folder, *words, k=2):
    result = cli_json("offline", folder, "--k", k, *words)
    return {(row["name"].partition("@")[0], row["variant"]): row["value"] for row in result["metrics"]}


def warnings(folder):
    return " ".join(cli_json("offline", folder, "--k", 2)["warnings"])


def test_query_with_nothing_relevant_scores_zero(tmp_path):
    write(tmp_path, run_txt=RUN + "3 Q0 a 1 1 bm25\n4 Q0 a 1 1 bm25\n", qrels_txt=QRELS + "3 0 a 0\n")
    assert scores(tmp_path)["mrr", "bm25"] == 1.5 / 3 and "no_relevant=skip" in warnings(tmp_path)
    skip, unjudged = ("--set", "offline.no_relevant=skip"), ("--set", "offline.no_truth=zero")
    found = [scores(tmp_path, *words)["mrr", "bm25"] for words in (skip, unjudged, skip + unjudged)]
    assert found == [1.5 / 2, 1.5 / 4, 1.5 / 3]


def test_threshold_decides_hits_and_leaves_gains_alone(tmp_path):
    write(tmp_path, run_txt="1 Q0 a 1 2 m\n1 Q0 b 2 1 m\n", qrels_txt="1 0 a 1\n1 0 b 2\n")
    level, second = ("--set", "offline.min_relevance=2"), 1 / math.log2(3)
    found = scores(tmp_path, *level)
    assert [found[name, "m"] for name in ("precision", "mrr", "map", "cg", "ndcg")] == pytest.approx(
        [0.5, 0.5, 0.5, 3, (1 + 2 * second) / (2 + second)]
    )
    for setting in ("offline.low_gains=zero", "offline.gain=binary"):
        assert scores(tmp_path, *level, "--set", setting)["ndcg", "m"] == pytest.approx(second)


@pytest.mark.parametrize("level", [1, 2, 3])
def test_agrees_with_pytrec_eval_at_each_relevance_level(level, tmp_path):
    rng = np.random.default_rng(level)

    def draw(queries, most, low, high):
        return {
            f"q{q}": {f"d{d}": int(rng.integers(low, high)) for d in rng.choice(12, rng.integers(1, most), False)}
            for q in queries
        }

    run, qrels = draw(range(3, 45), 10, 0, 4), draw(range(40), 6, 0, 4)
    write(
        tmp_path,
        run_txt="".join(f"{q} Q0 {d} 0 {score} m\n" for q in run for d, score in run[q].items()),
        qrels_txt="".join(f"{q} 0 {d} {grade}\n" for q in qrels for d, grade in qrels[q].items()),
    )
    names = {"precision": "P", "recall": "recall", "map": "map_cut", "ndcg": "ndcg_cut", "hit_rate": "success"}
    measures = {"recip_rank", *(f"{measure}.3,10" for measure in names.values())}
    peer = pytrec_eval.RelevanceEvaluator(qrels, measures, relevance_level=level).evaluate(run).values()
    pairs = {f"{name}@{k}": f"{names[name]}_{k}" for name, k in itertools.product(names, (3, 10))}
    expected = {ours: sum(q[theirs] for q in peer) / 40 for ours, theirs in (pairs | {"mrr@10": "recip_rank"}).items()}
    result = cli_json("offline", tmp_path, "--k", 3, "--k", 10, "--set", f"offline.min_relevance={level}")
    assert {row["name"]: row["value"] for row in result["metrics"] if row["name"] in expected} == pytest.approx(
        expected
    )


SAVED = {
    "comments": lambda text: "# query and doc, as of 3 May\n#\n" + text.replace("\n", "\n  # 1 0 x 1\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n") + "\n",
    "Windows": lambda text: "\ufeff" + text.replace(" ", "\t").replace("\n", "\r\n") + "\r\n\x1a",
    "padding": lambda text: text.replace(" ", "   ").replace("\n", " \n ").rstrip(),
    "further fields": lambda text: text.replace("bm25", "bm25 user item, 3"),
}


@pytest.mark.parametrize("name", SAVED)
def test_layout_of_the_lines_changes_nothing(name, tmp_path):
    (tmp_path / "run.txt").write_bytes(SAVED[name](RUN).encode())
    (tmp_path / "qrels.txt").write_bytes(SAVED[name](QRELS).encode())
    assert scores(tmp_path)["mrr", "bm25"] == MRR


def test_decimal_setting_does_not_apply_to_trec_files(tmp_path):
    write(tmp_path, run_txt="1 Q0 a 1 1.250 m\n1 Q0 b 2 2 m\n", qrels_txt="1 0 b 1\n", abkit_toml="input.decimal = ','")
    assert scores(tmp_path)["mrr", "m"] == 1


@pytest.mark.parametrize(
    ("run", "qrels"),
    [("input.bm25", "judgements.2026"), ("test.txt", "results.qrels"), ("run.csv", "qrels.graded"), ("a.gz", "b")],
)
def test_files_are_known_by_their_content(run, qrels, tmp_path):
    (tmp_path / run).write_bytes(gzip.compress(RUN.encode()) if run.endswith(".gz") else RUN.encode())
    (tmp_path / qrels).write_text(QRELS)
    (tmp_path / "model.bin").write_bytes(bytes(range(256)))
    write(
        tmp_path, notes_txt="Made on day 3\nwith the usual settings\nand no others.\n", ratings_dat="1 7 3 881250949\n"
    )
    assert scores(tmp_path)["mrr", "bm25"] == MRR


def test_other_judgements_and_earlier_runs_stay_apart(tmp_path):
    extra = "1 0 a 1\n"
    write(tmp_path, run_txt=RUN, qrels_txt=QRELS, dev_txt=extra, train_qrels=extra, previous_run="1 Q0 z 1 9 bm25\n")
    found = scores(tmp_path)
    assert (found["mrr", "bm25"], found["churn", "bm25"]) == (MRR, 1)
    assert "Not read as offline input: dev.txt" in warnings(tmp_path)


def test_four_columns_are_not_always_judgements(tmp_path):
    assert "no user_id column" in refusal(
        "offline", write(tmp_path / "a", run_txt=RUN, test_tsv="1\t7\t3\t881250949\n")
    )
    assert "no user_id column" in refusal("offline", write(tmp_path / "b", recs_tsv="1\t7\t0.5\t1\n", qrels_txt=QRELS))
    write(tmp_path / "c", run_txt=RUN, truth_tsv="user\titem\trating\tweek\n1\ta\t1\t2\n1\tz\t1\t2\n")
    assert scores(tmp_path / "c")["recall", "bm25"] == 0.5


def test_runs_with_one_tag_are_two_models_unless_they_are_parts_of_one(tmp_path):
    write(tmp_path, a_run=RUN, b_run=RUN.replace("1.250", "9"), qrels_txt=QRELS)
    found = scores(tmp_path)
    assert (found["mrr", "a.run"], found["mrr", "b.run"]) == (MRR, 1)
    lines = RUN.splitlines(keepends=True)
    assert scores(write(tmp_path, a_run="".join(lines[:2]), b_run="".join(lines[2:])))["mrr", "bm25"] == MRR


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("qrels", "2 0 c"),
        ("qrels", "2 0 c 1 1"),
        ("qrels", "2 0 c yes"),
        ("run", "2 Q0 d 3 1"),
        ("run", "2 Q0 d 3 nan m"),
    ],
)
def test_bad_line_is_refused_by_its_number(name, line, end, tmp_path):
    path = write(tmp_path, run_txt=RUN, qrels_txt=QRELS) / f"{name}.txt"
    lines = ["", "# made today", "", *path.read_text().splitlines(), "", line, ""]
    path.write_bytes(end.join(lines).encode())
    assert f"{name}.txt: line {len(lines) - 1} ('{line}')" in refusal("offline", tmp_path)


def test_query_that_a_run_lacks_scores_zero(tmp_path):
    """NIST's files, with query 302 left out of the run, against pytrec_eval with that query counted as 0."""
    lines = [line for line in (shared("trec") / "run.txt").read_text().splitlines() if not line.startswith("302")]
    qrels = (shared("trec") / "qrels.txt").read_text()
    judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels.splitlines()), {"map", "ndcg", "recip_rank"})
    peer = judge.evaluate(pytrec_eval.parse_run(lines)).values()
    found = scores(write(tmp_path, results_cut=" and more\n".join(lines), qrels_all=qrels + "\n"), k=1000)
    assert [found[name, "STANDARD"] for name in ("map", "ndcg", "mrr")] == pytest.approx(
        [sum(query[name] for query in peer) / 3 for name in ("map", "ndcg", "recip_rank")]
    )
