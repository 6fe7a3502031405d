"""What the headings and words of a history's tables mean."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from abkit.errors import InputError, listing
from abkit.names import key
from abkit.schema.directions import offline_direction, online_direction
from abkit.schema.matching import known_keys
from abkit.schema.model_tables import is_ranking_metric, lists_models
from abkit.schema.percentages import says_percent
from abkit.schema.strict import TableSpec
from abkit.schema.total_bases import bases

Kind = Literal["long", "sheet", "models", "other"]

LONG_TABLE = TableSpec(
    {
        "experiment": ("experiment", "experiment_name experiment_id test"),
        "variant": ("variant", "variant_name treatment model"),
        "metric": ("metric", "metric_name", "name"),
        "date": ("date", "start_date start first_day started"),
        "kind": ("kind", "type"),
        "control_value": ("control_value", "control"),
        "value": ("value", "variant_value treatment_value"),
        "standard_error": ("standard_error", "se std_error stderr"),
    },
    ("experiment", "variant", "metric", "kind", "control_value", "value"),
    ("control_value", "value", "standard_error"),
    one_unit=("control_value", "value", "standard_error"),
)
LABELS = {
    "experiment": ("experiment", "experiment_name test test_name", "experiment_id test_id name id"),
    "variant": ("variant", "variant_name treatment arm model"),
    "metric": ("metric", "metric_name"),
    "date": ("date", "start_date start started", "end_date end"),
    "shipped": ("shipped launched", "decision"),
    "status": ("status", "state validity"),
}
_LIFT = r"lift|uplift|delta|change|effect|Δ"
_INTERVAL = r"ci|interval|bound"
# For each kind of column, the words that tell it, in the order in which they are tried.
_KINDS = {
    "low": "low|lower|lo|lb|lcl",
    "high": "high|upper|hi|ub|ucl",
    "p": "p|pval|pvalue",
    "error": "se|stderr|error",
    "both": _INTERVAL,
    "lift": _LIFT,
}
_FILLER = f"{_LIFT}|{_INTERVAL}|online|offline|rel|relative|confidence|conf|value|val|std|standard"
_FILLER += "|pct|percent|in|of|80|90|95|99"
_ABSOLUTE = "pp|ppt|pts|points|bp|bps|abs|absolute"
_YES = r"(y|yes|true|1|x|✓|✔|ship(ped)?|launch(ed)?|roll(ed)?.?out|live|\d+[-./]\d+[-./]\d+)(\W.*)?"
_NO = (
    r"(n|no|not|false|0|-|–|✗|do not|don.t|kill(ed)?|revert(ed)?|rolled back|stop(ped)?|reject(ed)?|abandon(ed)?"
    r"|iterate|hold|pending|tbd)(\W.*)?"
)
_UNUSABLE = r"\b(invalid|srm|broken|bug|aborted|cancell?ed|void)\b"
_SHORT_TERM = "ctr|long_ctr|take_rate"
_LONG_TERM = r"retention(?!_d?1$).*|revenue_per_user"
_LABEL_KEYS = known_keys(LABELS)
_LONG_KEYS = known_keys(LONG_TABLE.vocabulary)


@dataclass(frozen=True)
class Heading:
    """`metric` is empty where the heading names none. `level` is that of an interval."""

    text: str
    metric: str
    kind: str
    level: float
    is_percent: bool


def read_heading(text: str) -> Heading | None:
    """None for a heading that names no lift, interval, error or p-value."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).replace("Δ", " delta ")
    words = re.findall(r"[^\W_]+(?:@\d+)?", spaced.lower())
    kinds = [kind for kind, pattern in _KINDS.items() if any(re.fullmatch(pattern, word) for word in words)]
    # An error is told by the last word alone, so that "error rate lift" is a lift.
    kinds = [kind for kind in kinds if kind != "error" or re.fullmatch(_KINDS["error"], words[-1])]
    if not kinds:
        return None
    kind = kinds[0]
    metric = "_".join(word for word in words if not re.fullmatch(f"{_FILLER}|{_KINDS[kind]}", word))
    if level := re.search(r"\b(80|90|95|99)\b ?%?", text):
        return Heading(text, metric, kind, int(level[1]) / 100, says_percent(text.replace(level[0], "")))
    return Heading(text, metric, kind, 0.95, says_percent(text))


def knows(name: str) -> bool:
    """Whether a sheet of lifts may have this column."""
    return key(name) in _LABEL_KEYS or read_heading(name) is not None


def knows_any(name: str) -> bool:
    """Whether a sheet of lifts or a long table may have this column."""
    return key(name) in _LONG_KEYS or knows(name) or is_ranking_metric(name)


def has_lifts(names: Collection[str]) -> bool:
    """Totals may show lifts too, beside each variant's users."""
    is_totals = any(bases(names)) and any(key(name) in ("variant", "group", "arm") for name in names)
    return not is_totals and any(heading.kind == "lift" for heading in _readable(names))


def _is_long(names: Iterable[str]) -> bool:
    keys = {key(name) for name in names}
    return all(keys & known_keys({role: LONG_TABLE.vocabulary[role]}) for role in ("kind", "control_value"))


def kind_of_file(headers: Sequence[Collection[str]]) -> Kind:
    """By the names of the columns of each of its tables."""
    if any(map(_is_long, headers)):
        return "long"
    if any(map(has_lifts, headers)):
        return "sheet"
    return "models" if any(map(lists_models, headers)) else "other"


def _readable(names: Iterable[str]) -> list[Heading]:
    return [heading for heading in map(read_heading, names) if heading]


def headings_of(names: Iterable[str], labels: Collection[str], where: str) -> list[Heading]:
    """A sheet's relative lifts, with their intervals, errors and p-values. `labels` are the names that are taken."""
    every = _readable(name for name in names if name not in labels)
    absolute = _absolute(every, where)
    headings = _with_metrics(every)
    # Online and offline CTR are two metrics.
    headings = [replace(h, metric=f"offline_{h.metric}") if _is_twin(h, headings) else h for h in headings]
    meanings = [(heading.metric, heading.kind) for heading in headings]
    if twice := [heading.text for heading in headings if meanings.count((heading.metric, heading.kind)) > 1]:
        raise InputError(f"{where}: {listing(twice)} seem to hold the same thing. Rename or remove one.")
    return [heading for heading in headings if (heading.metric, "lift") in meanings and heading not in absolute]


def _absolute(headings: Sequence[Heading], where: str) -> list[Heading]:
    """Those of absolute differences, which are refused unless their metric also has a relative lift."""
    absolute = [heading for heading in headings if re.search(f"(^|_)({_ABSOLUTE})(_|$)", heading.metric)]
    relative = {heading.metric for heading in headings if heading.kind == "lift" and heading not in absolute}
    for heading in absolute:
        metric = re.sub(f"_?({_ABSOLUTE})$|^({_ABSOLUTE})_", "", heading.metric)
        if heading.kind == "lift" and metric not in relative:
            raise InputError(
                f"{where}: {heading.text} holds differences, and lifts must be relative. Divide it, and its"
                " interval, by the control's value."
            )
    return absolute


def _with_metrics(headings: Iterable[Heading]) -> list[Heading]:
    """An interval or a p-value that names no metric belongs to the lift on its left."""
    named = []
    on_left = ""
    for heading in headings:
        if heading.kind == "lift":
            on_left = heading.metric
        named.append(replace(heading, metric=heading.metric or on_left))
    return named


def _is_twin(heading: Heading, others: Iterable[Heading]) -> bool:
    online = {other.metric for other in others if "offline" not in other.text.lower()}
    return "offline" in heading.text.lower() and heading.metric in online


def side_of(heading: str, metric: str, is_tested: bool) -> str:
    """Offline or online. A lift `is_tested` if the sheet has its interval, error or p-value."""
    if said := re.search("offline|online", heading.lower()):
        return said[0]
    offline = offline_direction(metric) != "neither"
    online = online_direction(metric) != "neither"
    if offline != online:
        return "offline" if offline else "online"
    return "online" if is_tested or (online and metric == "ctr") else "offline"


def is_summary(experiment: str) -> bool:
    return bool(re.fullmatch("total|average|mean|median", experiment, re.I))


def is_unusable(status: str) -> bool:
    return bool(re.search(_UNUSABLE, status, re.I))


def is_running(status: str) -> bool:
    return bool(re.match(r"(still )?(running|ongoing|in.progress|active)\b", status, re.I))


def is_shipped(text: str | None, where: str) -> bool:
    if not text or re.fullmatch(_NO, text, re.I):
        return False
    if not re.fullmatch(_YES, text, re.I):
        raise InputError(f"{where}: it is not clear whether '{text[:60]}' means shipped. Write yes or no.")
    return True


def usual_proxies(metrics: Iterable[str]) -> list[tuple[str, str]]:
    """Each early online metric, with each late one that it may stand in for."""
    names = sorted(metrics)
    early = [name for name in names if re.fullmatch(_SHORT_TERM, name)]
    late = [name for name in names if re.fullmatch(_LONG_TERM, name)]
    return [(proxy, goal) for proxy in early for goal in late]
