"""The forms in which the names of columns, events and metrics are written and compared."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=8192)
def plain_name(name: str) -> str:
    """`User ID`, `userId` and `user-id` all become `user_id`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name).replace("%", " pct "))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def key(name: str) -> str:
    return plain_name(name).replace("_", "")


def words_of(name: str) -> list[str]:
    """The words of a name. Names are matched by these, never by their letters."""
    return plain_name(name).split("_")


def natural_order(name: str) -> list[str | int]:
    """A sort key under which variant 2 comes before variant 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d{1,18})", name))]
