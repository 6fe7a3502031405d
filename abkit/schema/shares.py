"""Which ratios are shares, by their names."""

from abkit.names import words_of

_SHARES = {"ctr", "cvr", "rate", "share", "conversion", "pct", "percent", "fraction"}


def is_share(name: str) -> bool:
    return not _SHARES.isdisjoint(words_of(name))
