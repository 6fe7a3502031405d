"""What a metric's name says: which way is good, and what kind of outcome it is.

A name counts only if every word of it is known, so that `error_free_order` is neither errors nor orders.
"""

import re
from collections.abc import Mapping

from abkit.names import key, plain_name
from abkit.results.analysis import Good

# In the order in which they are taken as the primary metric.
KINDS = {
    "click rate": "ctr clicked clickthrough",
    "conversion": "conversion converted convert cvr purchase purchased bought buyer order ordered",
    "money": "revenue gmv spend spent sale amount profit arpu earning",
    "retention": "retention retained",
}
_ONLINE_UP = (
    "click visit visited signup signed subscribed subscription subscriber activated activation engagement engaged"
    " active take watch watched aov ltv nps csat satisfaction rating coverage completed completion success renewed"
)
_ONLINE_DOWN = (
    "churn churned error latency bounce bounced crash crashes crashed refund refunded cancel cancelled canceled"
    " cancellation unsub unsubscribe unsubscribed complaint fail failed failure cost timeout uninstall uninstalled"
    " abandoned abandonment chargeback fraud loss gini"
)
_QUALIFIERS = (
    "total sum avg average mean median num n nb count rate ratio pct share is has had did was made any of in user"
    " customer gross net usd eur gbp thousand ms second flag long attributed daily weekly monthly page app up post"
    " catalogue value through"
)
_WHOLE_NAMES: dict[str, Good] = {
    **dict.fromkeys(("loadtime", "pageloadtime", "loadtimems", "responsetime", "responsetimems"), "down"),
    **dict.fromkeys(("activedays", "watchtime", "longtailshare", "distinctitemsperuser", "addtocart"), "up"),
}
_OFFLINE_UP = (
    "precision p recall f1 f hitrate hitratio hit hits hr success mcc map ap averageprecision mar mrr reciprocalrank"
    " reciprank arhr cg dcg ndcg auc rocauc aucroc auroc prauc aucpr auprc gauc accuracy acc r2 rprecision rprec bpref"
    " rbp pearson spearman kendall coverage catalogcoverage cataloguecoverage itemcoverage entropy novelty serendipity"
    " diversity intralistdiversity ild interlistdiversity personalization personalisation responsiveness preference"
    " trust ips snips ctr loglikelihood explainedvariance userauc"
)
_OFFLINE_DOWN = (
    "mae rmse mse rmsle mape smape loss logloss nll negativeloglikelihood crossentropy binarycrossentropy bce ne"
    " normalizedentropy normalisedentropy perplexity ece calibrationerror brier error errorrate absoluteerror"
    " squarederror rootsquarederror latency gini popularity popularitybias arp rank fpr fnr intralistsimilarity"
)
_OFFLINE_QUALIFIERS = r"\d+|at|k|top\d*|cut|val|valid|validation|test|eval|train|mean|avg|average|score|index|ms|p\d\d"


def _words(name: str) -> list[str]:
    """The words that say what is measured: those before any `per`, without periods such as d7 or 30_days."""
    subject = re.split(r"_per_", plain_name(name))[0]
    return [word for word in re.sub(r"(days?_?|[dpw])?\d+(_?(days?|d|w)(?=_|$))?", "_", subject).split("_") if word]


def _among(word: str, known: str) -> bool:
    return not {word, word.removesuffix("s")}.isdisjoint(known.split())


def mentions_harm(name: str) -> bool:
    return any(_among(word, _ONLINE_DOWN) for word in _words(name))


def online_direction(name: str) -> Good:
    if key(name) in _WHOLE_NAMES:
        return _WHOLE_NAMES[key(name)]
    words = [word for word in _words(name) if not _among(word, _QUALIFIERS)]
    if not words or not all(_among(word, " ".join([*KINDS.values(), _ONLINE_UP, _ONLINE_DOWN])) for word in words):
        return "neither"
    if not mentions_harm(name):
        return "up"
    # Refunded revenue is bad, and revenue net of refunds is not.
    return "neither" if "net" in _words(name) else "down"


def outcome_kind(name: str) -> str | None:
    """Which of `KINDS` a column of a per-user table holds."""
    words = _words(name) if online_direction(name) == "up" else []
    kinds = [kind for kind, known in KINDS.items() if any(_among(word, known) for word in words)]
    return "money" if "money" in kinds or (kinds and "value" in words) else next(iter(kinds), None)


def offline_direction(name: str) -> Good:
    words = plain_name(name.partition("@")[0].lower()).split("_")
    subject = "".join(word for word in words if not re.fullmatch(_OFFLINE_QUALIFIERS, word))
    forms = {subject, re.sub(r"(at)?\d+$", "", subject)}
    if forms & set(_OFFLINE_UP.split()):
        return "up"
    return "down" if forms & set(_OFFLINE_DOWN.split()) else "neither"


def stated_direction(name: str, good: Mapping[str, Good]) -> Good | None:
    """What `[good]` says of a metric. `ndcg` stands for ndcg at any k."""
    stated = {key(metric): direction for metric, direction in good.items()}
    return stated.get(key(name)) or stated.get(key(name.partition("@")[0]))
