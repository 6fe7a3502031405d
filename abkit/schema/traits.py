"""What the name of a column says that it describes."""

import re
from collections.abc import Collection, Iterable

from abkit.names import key, plain_name, words_of
from abkit.schema import vocabulary
from abkit.schema.phrases import mentions

# Each pattern spans a whole name, and parts it only between words.
_NO_SEGMENT = r"(.*_)?(id|uuid|time|timestamp|tstamp|at|date|url|ip|email|name|phone|team)|(item|product|video)_.*"
_BACKGROUND = (
    "(.*_)?(country|region|state|city|market|continent|geo|locale|language|platform|device|os|browser|gender|sex"
    "|age|channel|source|medium)(_(type|name|code|group|band|category|family))?"
)
_TWOFOLD = "(.*_)?(state|channel|source|medium)(_.*)?"
_OF_ORIGIN = (
    "(us|geo|home|region|address)_state(_(name|code))?"
    "|((utm|traffic|marketing|acquisition|sign_?up|install|first|first_user|user)_)?(channel|source|medium)(_.*)?"
)
_TRAIT = (
    r"(.*_)?(age|tenure|income|birth)(_.*)?|days_since_(sign_?up|regist(er|ered|ering|ration)(_.*)?|install)"
    r"|(.*_)?(sign(ed)?_?up|regist(ered|ration)|joined|install(ed)?|first_seen|member_since)(_(date|at|on|time|ts))?"
    r"|(user|account|customer)_created(_(date|at|on))?"
)
_PLACE = "(.*_)?(surface|widget|placement|module|carousel|shelf|page|screen|list|category)(_id|_name|_type)?"
_SESSION_ID = r"(ga_|domain_)?(session|visit)_?(id|key|uuid)|session"
_TIME = r"(.*_)?(dt|date|time|datetime|timestamp|ts|at)"

_SURE_CREATOR = "(item_|video_|product_)?(creator|author|uploader|seller|artist)(_id|_key|_name)?"
_CREATOR = "(item_|video_|product_)?(channel|merchant|vendor|shop|publisher)(_id|_key|_name)?"
_CREATORS = "creator author uploader seller artist channel merchant vendor shop publisher"
# What stands in the place of a creator who is not known.
NOBODY = ("unknown", "undefined", "(not set)", "not_set", "nil", "deleted", "[deleted]", "-", "-1")
_FOLLOWERS = "follower subscriber fan"
_PUBLISHED = "publish published upload uploaded release released created creation added listed posted"
_PRICE = r"((item|product|unit|list)_)?price(_[a-z]{3})?"

_NOT_USERS = "item product video order event"
_STANDING = (
    "status plan tier subscribe subscriber subscribed subscription unsubscribed premium paid unpaid prepaid postpaid"
    " pay payer paying payment paywall member membership churn churned churner active inactive activity activated"
    " activation deactivated reactivated convert converted converter conversion loyal loyalty segment cohort level"
    " stage"
)
_OF_VARIANT = (
    "model version algo algorithm ranker reranker recommender strategy widget layout template creative variant config"
    " configuration"
)
_OF_ITEM = (
    "category genre department type price band tier new release released created creation add added publish published"
    " launch launched"
)


def _spans(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(pattern, plain_name(name)))


def is_id(name: str) -> bool:
    """`store_id` is one, and `amount_paid` is not."""
    return words_of(name)[-1] in ("id", "uuid", "guid")


def is_time(name: str) -> bool:
    return _spans(_TIME, name)


def is_session_id(name: str) -> bool:
    return _spans(_SESSION_ID, name)


def is_watch_time(name: str) -> bool:
    """Also within a longer name, such as `total_watch_time`."""
    names = " ".join(vocabulary.COLUMNS["watch_time"])
    return mentions(name, names) or key(name) in map(key, names.split())


def may_be_segment(name: str) -> bool:
    """Ids, times, addresses and what describes an item are no segments."""
    return not _spans(_NO_SEGMENT, name)


def is_background(name: str) -> bool:
    """Whether the column describes a user before any variant can. In a table with no times, only the name tells."""
    return _spans(_BACKGROUND, name)


def is_surely_background(name: str) -> bool:
    """A `state` may be that of an account, and a `channel` that of the last order. Only what qualifies them tells."""
    return is_background(name) and not is_standing(name) and (not _spans(_TWOFOLD, name) or _spans(_OF_ORIGIN, name))


def is_past(name: str) -> bool:
    """Whether the name says that it is about the time before the experiment."""
    return _spans("pre_.*|.*_(pre|before)", name)


def is_trait(name: str) -> bool:
    """Whether a number or a date is named like something that describes a user, and that no variant can change."""
    return _spans(_TRAIT, name) and not mentions(words_of(name)[0], _NOT_USERS)


def is_standing(name: str) -> bool:
    """Whether it is a user's standing, which a variant can change and an export may write onto earlier rows."""
    return mentions(name, _STANDING)


def may_have_changed(name: str) -> bool:
    """Whether a column of words may hold a later value than that at entry, if its table has no times."""
    return not is_past(name) and (is_standing(name) or (is_background(name) and not is_surely_background(name)))


def is_set_by_variant(name: str) -> bool:
    return mentions(name, _OF_VARIANT)


def is_place(name: str) -> bool:
    """Whether the column says where an impression was shown."""
    return _spans(_PLACE, name)


def groups_items(name: str) -> bool:
    """Whether a column of items is their kind, their price or their age."""
    return mentions(name, _OF_ITEM)


def is_price(name: str) -> bool:
    return _spans(_PRICE, name)


def is_surely_creator(name: str) -> bool:
    return _spans(_SURE_CREATOR, name)


def creator_columns(names: Iterable[str]) -> list[str]:
    """Those named like who made or sells an item: the surest first, and an id before a name."""
    named = [name for name in names if is_surely_creator(name) or _spans(_CREATOR, name)]
    return sorted(named, key=lambda name: (not is_surely_creator(name), not is_id(name), name))


def followers_column(numbers: Iterable[str], of_items: bool) -> str | None:
    """In a log, followers may be the viewer's, unless the name says otherwise."""
    return next((n for n in numbers if mentions(n, _FOLLOWERS) and (of_items or mentions(n, _CREATORS))), None)


def debut_column(dates: Collection[str]) -> str | None:
    """Of a catalogue's dates: the creator's own, or else the one on which the item was published."""
    own = [name for name in dates if mentions(name, _CREATORS)]
    return next(iter(own + [name for name in dates if mentions(name, _PUBLISHED)]), None)
