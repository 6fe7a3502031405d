"""Whether a heading says that its numbers are percentages."""

from abkit.names import plain_name

# A plain name spells the sign as pct.
_WORDS = {"pct", "percent", "percents", "percentage", "percentages"}


def says_percent(heading: str) -> bool:
    return not _WORDS.isdisjoint(plain_name(heading).split("_"))
