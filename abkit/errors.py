"""The one exception for a user's mistakes, and the wording that its messages share."""

import difflib
import shlex
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """Bad input or usage. The message names the file, the cause and the fix."""


class NotUnderstood(InputError):
    """Input that a setting may make readable, if its columns have unusual names or an unusual layout."""


class NeedsSetting(NotUnderstood):
    """Input that can be read in several ways. `choices` are values for the setting `key`, the likeliest first.

    That one is proposed only if the evidence makes it `sure` enough.
    """

    def __init__(self, message: str, key: str, choices: Sequence[str], sure: bool = False) -> None:
        super().__init__(message)
        self.key, self.choices, self.sure = key, choices, sure

    def __reduce__(self) -> tuple[object, ...]:
        """So that a Spark worker can send it."""
        return NeedsSetting, (str(self), self.key, self.choices, self.sure)


class NotComparable(InputError):
    """An experiment that has no two variants to compare, or not yet. `last_day` is that of its last entry, if any."""

    def __init__(self, message: str, last_day: int | None = None) -> None:
        super().__init__(message)
        self.last_day = last_day


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name)[:80] for name in names]
    more = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    """Say which known name was probably meant, or else list them."""
    names = list(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {listing(names, 30)}."


def setting(key: str, value: object) -> str:
    """The flag that gives a setting, ready to paste into a shell."""
    return f"--set {shlex.quote(f'{key}={value}')}"


def check_format(source: object, stored: object, known: int) -> None:
    """Refuse a stored file that a later abkit wrote."""
    if stored != known:
        raise InputError(f"{source}: format {stored} is unknown; this abkit reads {known}. Upgrade abkit.")
