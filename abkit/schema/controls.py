"""Which variant is the control."""

from collections.abc import Sequence

from abkit.names import key, words_of
from abkit.schema import vocabulary

_ANY_VARIANT = {"group", "arm", "variant", "version", "model"}
_WITHHELD = {"holdout", "holdback", "untreated", "placebo"}
_TREATED = {"new", "treatment", "challenger"}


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
    marked = [variant for variant in variants if _is_marked(variant, variants)]
    # A word that every variant has, as in old_blue and old_green, marks none of them.
    has_unmarked = any(vocabulary.CONTROL_WORDS.isdisjoint(words_of(variant)) for variant in variants)
    return surest or list(dict.fromkeys(whole + (marked if has_unmarked else [])))


def _is_marked(variant: str, variants: Sequence[str]) -> bool:
    """A word such as old marks `old_page` beside `new_page`. In `old_items_boost` it says what a treatment does."""
    words = set(words_of(variant))
    if not words & vocabulary.CONTROL_WORDS:
        return False
    others = {word for other in variants if other != variant for word in words_of(other)}
    telling = {word for word in words - vocabulary.CONTROL_WORDS - others if word.isalpha() and word[1:]}
    return telling <= _ANY_VARIANT or bool(words & _WITHHELD) or bool(others & _TREATED)


def may_have_control(variants: Sequence[str]) -> bool:
    """Whether labels look like an experiment's. `No E-Mail` may be a control, and `no_popularity_bias` a treatment."""
    lacking = [variant for variant in variants if words_of(variant)[0] in ("no", "without", "not")]
    return bool(usual_control(variants)) or len(lacking) == 1
