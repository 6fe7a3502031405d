"""Which columns could play a role that no name fills, judged by their values too. The likeliest comes first."""

import re
from collections.abc import Mapping

from abkit.names import plain_name
from abkit.schema import vocabulary
from abkit.schema.controls import usual_control
from abkit.schema.directions import online_direction
from abkit.schema.profile import Profile
from abkit.schema.times import MOSTLY

Columns = Mapping[str, Profile]

_VARIANT = r"varia|group|grp|arm|treat|test|exper|promo|segment|version|condition|campaign|bucket|cohort|offer"
_VARIANT += r"|assign|server|(^|_)ab(_|$)"
_NO_VARIANT = r"(^|_)(day|week|month|year|hour|gender|sex|device|platform|browser|country|source|channel|flag)(_|$)"
_ID = r"(.*_)?(id|uuid|guid|key|no|number|email|address)|.*(user|visitor|customer|client|student|store|household)(id)?"
_PERSON = "user|visitor|customer|client|member|player|student|patient|person|account|cookie|device"
_NO_PERSON = "session|order|item|product|event|transaction|request|page|ad_|campaign|visit_"
# With no telling name, a variant has at most this many labels, and its rarest this share of its commonest's rows.
MAX_LABELS, BALANCE = 5, 0.6


def variants(columns: Columns) -> list[str]:
    scores = {}
    for name, found in columns.items():
        plain, words = plain_name(name), found.numbers < MOSTLY and {*map(str.lower, found.labels)} - {"true", "false"}
        named, control = bool(re.search(_VARIANT, plain)), bool(words and usual_control([*found.labels]))
        balance = found.rarest / max(found.commonest, 1)
        few = (
            2 <= found.distinct <= (12 if named else MAX_LABELS)
            and found.filled >= found.rows / 2
            and found.dates < 0.5
        )
        if few and (named or control or balance >= BALANCE) and (named or online_direction(name) == "neither"):
            scores[name] = 2 * named + 2 * control + 2 * balance - 2.5 * bool(re.search(_NO_VARIANT, plain))
    least = max(0, max(scores.values(), default=0) / 2)
    return sorted((name for name in scores if scores[name] > least), key=lambda name: -scores[name])


def ids(columns: Columns) -> list[str]:
    """People before other things, then the finest first."""
    found = {
        name: (bool(re.search(_PERSON, plain)), not re.search(_NO_PERSON, plain), own.distinct)
        for name, own in columns.items()
        if own.whole and own.dates < 0.5 and own.distinct > MAX_LABELS and own.filled >= own.rows / 2
        if re.fullmatch(_ID, plain := plain_name(name)) or (own.is_unique and own.numbers < MOSTLY and own.clocks < 0.5)
    }
    return sorted(found, key=lambda name: found[name], reverse=True)


def events(columns: Columns) -> list[str]:
    """Columns of words, those with the most usual names of events first."""
    known = {
        name: sum(bool(vocabulary.event_in_name(label)) for label in found.labels)
        + bool(re.search("event|action|step|page|type", plain_name(name)))
        for name, found in columns.items()
        if found.numbers < MOSTLY and found.dates < 0.5 and 2 <= found.distinct <= 200
    }
    return sorted((name for name in known if known[name]), key=lambda name: -known[name])


def timestamps(columns: Columns) -> list[str]:
    times = [
        name
        for name, found in columns.items()
        if found.dates >= MOSTLY
        or (found.numbers >= MOSTLY and found.mean > 1e9 and re.search("time|date|_at$|ts$", plain_name(name)))
    ]
    return sorted(times, key=lambda name: (-columns[name].filled, -columns[name].distinct))


def is_telling(name: str, found: Profile) -> bool:
    """Whether a candidate's name or labels speak of an experiment, and not only its shares."""
    return bool(re.search(_VARIANT, plain_name(name)) or (found.numbers < MOSTLY and usual_control([*found.labels])))


def names_events(found: Profile) -> bool:
    return any(vocabulary.event_in_name(label) for label in found.labels)
