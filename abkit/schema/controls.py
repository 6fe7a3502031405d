"""Which variant is the control."""

from collections.abc import Sequence

from abkit.names import key, words_of
from abkit.schema import vocabulary


def usual_control(variants: Sequence[str]) -> str | None:
    """The variant with a control's name. None if there is none, or the names point to several."""
    for matches in (_named_control, _has_word_control, _named_like_one):
        if candidates := matches(variants):
            return candidates[0] if len(candidates) == 1 else None
    return None


def _named_control(variants: Sequence[str]) -> list[str]:
    return [variant for variant in variants if key(variant) == "control"]


def _has_word_control(variants: Sequence[str]) -> list[str]:
    return [variant for variant in variants if {"control", "ctrl"} & set(words_of(variant))]


def _named_like_one(variants: Sequence[str]) -> list[str]:
    """A word that only a control has outranks a letter or a word such as default. Names of one rank must agree."""
    surest = [variant for variant in variants if key(variant) in vocabulary.SURE_CONTROLS]
    whole = [variant for variant in variants if key(variant) in vocabulary.CONTROLS]
    if {*map(key, variants)} == {"c", "t"}:
        whole = [variant for variant in variants if key(variant) == "c"]
    marked = [variant for variant in variants if vocabulary.CONTROL_WORDS & set(words_of(variant))]
    # A word that every variant has, as in old_blue and old_green, marks none of them.
    marked = marked if len(marked) < len(variants) else []
    lacking = [variant for variant in variants if {*words_of(variant)[:1]} & {"no", "without", "not"}]
    return surest or list(dict.fromkeys(whole + marked)) or lacking
