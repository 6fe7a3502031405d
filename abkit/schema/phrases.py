"""Find words in a name. They match whole, so `display` has no pay, and `threshold_backoff` no hold back."""

import re

from abkit.names import plain_name


def mentions(name: str, phrases: str) -> bool:
    """Whether the name has one of the phrases, or its plural. Spaces part the phrases, and underscores their words.

    A digit ends a word, as in `holdout2026`.
    """
    words = re.findall(r"[^\W\d_]+", plain_name(name))
    joined = f"_{'_'.join(words)}_"
    return any(f"_{phrase}_" in joined or f"_{phrase}s_" in joined for phrase in phrases.split())
