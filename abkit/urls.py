"""Addresses of databases and object stores, and the secrets in them."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

_URL = r"[A-Za-z][A-Za-z0-9+.-]+://"
# A password may hold any character, so it is taken to run to the last @.
_PASSWORD = re.compile(rf"({_URL}[^:/@\s]*):(.*)@", re.S)
# So may a parameter's, & included: it runs to the end, or to another of PostgreSQL's parameters.
_NEXT = r"&(?:host|hostaddr|port|user|dbname|options|application_name|connect_timeout|target_session_attrs|ssl[a-z]+)="
_PARAMETER = re.compile(
    rf"((?:^|[?&;\s])[\w.-]*(?:password|pwd|secret|token|key|signature|sig)=)(.*?)(?={_NEXT}|\Z)", re.I | re.S
)


def is_url(text: object) -> bool:
    return isinstance(text, str) and bool(re.match(_URL, text))


def without_secrets(text: str) -> str:
    """A word of a command or a setting's value, with no password or token in any address that it holds."""
    if not re.search(f"{_URL}|password=", text, re.I):
        return text
    password = _PASSWORD.search(text)
    if password and _PARAMETER.search(password[2]):
        # Either a password holds what looks like a parameter, or a parameter holds an @.
        return f"{text[: password.end(1)]}:..."
    return _PASSWORD.sub(r"\1@", _PARAMETER.sub(r"\1...", text))


def has_secrets(text: object) -> bool:
    return isinstance(text, str) and without_secrets(text) != text


def scrubbed(message: str, url: str) -> str:
    """A driver's message without the secrets of the address, nor any piece that a stray @, / or & cuts from one."""
    secrets = [match[2] for pattern in (_PASSWORD, _PARAMETER) for match in pattern.finditer(url)]
    pieces = {
        form
        for secret in secrets
        for piece in (secret, *re.split(r"[@/:?#&=]", secret))
        for form in (piece, unquote(piece), repr(piece)[1:-1], piece.replace("'", r"\'"))
    }
    for piece in sorted(filter(None, pieces), key=len, reverse=True):
        message = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "...", message)
    return message


def without_option(words: Sequence[str], option: str) -> list[str]:
    """A command without an option whose whole value is a secret."""
    with_before = zip(["", *words], words, strict=False)
    return [word for before, word in with_before if option not in (before, word.partition("=")[0])]
