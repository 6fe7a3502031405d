"""What the names of offline files, their columns and their models mean."""

import re

from abkit.names import key, plain_name, words_of
from abkit.schema.controls import usual_control
from abkit.schema.matching import known_keys
from abkit.schema.strict import TableSpec

# The model of a file whose name and columns give none.
NAMELESS = "model"
TIES = ("tie", "both", "neither", "same", "equal", "none", "no preference")

USER = {"user_id": ("user_id", "user uid visitor_id customer_id query query_id qid q_id respondent respondent_id")}
ITEM = {"item_id": ("item_id", "item product_id sku movie_id video_id content_id doc_id document docno", "id")}
VARIANT = {"variant": ("variant", "model model_name algorithm run system group arm")}
ORDER = {"rank": ("rank", "position pos"), "score": ("score", "prediction")}
# A query is a request only beside a user. Alone, it is the user.
REQUEST = {"request_id": ("request_id", "slate_id", "recommendation_id", "impression_id", "query_id", "qid", "query")}
BY_REQUEST = {"user_id": "request_id"}
TIME = {"timestamp": ("timestamp", "ts", "event_time", "time", "date")}
LISTS = TableSpec(
    VARIANT | USER | REQUEST | ITEM | ORDER,
    ("user_id", "item_id", "rank or score"),
    ("rank", "score"),
    stand_ins=BY_REQUEST,
)
PAIRS = TableSpec(USER | ITEM, ("user_id", "item_id"))

TABLES = {
    "recommendations": LISTS,
    "previous": LISTS,
    "truth": TableSpec(
        USER | REQUEST | ITEM | {"relevance": ("relevance", "rating rel grade label")} | TIME,
        PAIRS.required,
        ("relevance",),
        stand_ins=BY_REQUEST,
    ),
    "train": PAIRS,
    "recent": TableSpec(USER, ("user_id",)),
    "items": TableSpec(ITEM, ("item_id",), features=True),
    "predictions": TableSpec(
        VARIANT | USER | ITEM | {"prediction": ("prediction", "predicted predicted_rating estimate score")},
        ("user_id", "item_id", "prediction"),
        ("prediction",),
    ),
    "metrics": TableSpec(
        VARIANT | {"metric": ("metric", "name"), "value": ("value",), "experiment": ("experiment",)},
        ("variant", "metric", "value"),
        ("value",),
    ),
    "preferences": TableSpec(USER | {"preferred": ("preferred", "preference winner choice")}, ("user_id", "preferred")),
    "survey": TableSpec(
        VARIANT | USER | {"score": ("score", "trust trust_score rating")}, ("variant", "user_id", "score"), ("score",)
    ),
}
# A candidate's file may be a copy of the log with new scores, so `position` gives its order only if nothing else does.
CANDIDATE = TableSpec(
    VARIANT | USER | REQUEST | ITEM | {"rank": ("rank",), "score": ORDER["score"], "position": ("position", "pos")},
    ("user_id", "item_id", "rank or score or position"),
    ("rank", "score", "position"),
    stand_ins=BY_REQUEST,
)
# For each table, the words that its files' names begin with.
_FILE_WORDS = {
    "recommendations": "recommendations?|recs|recos?|runs?|results",
    "previous": "previous",
    "truth": "truth|ground_truth|qrels?|test",
    "train": "train|training",
    "recent": "recent",
    "items": "items",
    "predictions": "predictions?",
    "metrics": "metrics",
    "preferences": "preferences?",
    "survey": "survey|trust",
    "candidates": "candidates?",
}
_COLUMN_KEYS = {name for spec in TABLES.values() for name in known_keys(spec.vocabulary)}
# Columns that tell items apart without saying what they are like.
_NO_FEATURE = ("title", "name", "description", "url", "itemname", "productname")

# The columns of a log, and the file, from which another policy's value is estimated.
REWARD_PREDICTION = ("reward_prediction",)
POLICY_PREDICTION = ("policy_prediction",)
PROPENSITY = ("propensity", "propensity_score", "pscore", "logging_probability", "action_prob")
TARGET = ("target_probability", "policy_probability", "candidate_probability", "target_propensity")
POLICY_FILE = TableSpec(
    ITEM | {"position": ("position",), "probability": ("probability", "prob"), "prediction": ("prediction",)},
    ("item_id", "probability"),
    ("position", "probability", "prediction"),
)


def knows(column: str) -> bool:
    return key(column) in _COLUMN_KEYS


def table_of_file(name: str, extension: str) -> str | None:
    """The table that a file's name begins with or, failing that, ends in."""
    begins = [table for table, words in _FILE_WORDS.items() if re.match(f"({words})(_|$)", plain_name(name))]
    ends = [table for table, words in _FILE_WORDS.items() if re.fullmatch(words, extension[1:])]
    return next(iter(begins + ends), None)


def model_of_file(name: str) -> str:
    """What follows the first word: recommendations_als.csv holds the lists of als."""
    return re.sub(r"^[A-Za-z]+[-_ .]?", "", name.partition(".")[0]) or NAMELESS


def is_feature(column: str) -> bool:
    return key(column) not in _NO_FEATURE


def is_code(column: str) -> bool:
    """Whether numbers under this plain name stand for categories, and are no amounts."""
    return words_of(column)[-1] in ("id", "category", "subcategory")


def control_team(teams: list[str]) -> str:
    """Of two interleaved rankers, the one named like a control, or else the first."""
    return usual_control(teams) or teams[0]
