"""How text sits in a cell of a page."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache

from markupsafe import Markup, escape

# A longer word may break anywhere, since no column could hold it.
LONGEST = 30
_NUMBER = re.compile(r"(n/a|(over |under |[-+−<])?[$€£¥]?[\d.,]+(e[-+]\d+)?%?( pp)?)( to \S+( pp)?)?")


def _word(word: str) -> Markup:
    if len(word) > LONGEST:
        return Markup('<span class="long">{}</span>').format(word)
    return (
        Markup('<span class="whole">{}</span>').format(word)
        if re.search(r"\S[-–/$€£¥?|]|[-–/%]\w", word)
        else escape(word)
    )


@lru_cache(maxsize=4096)
def unbroken(text: str) -> Markup:
    """Lines break only between words. A word joiner keeps a spreadsheet from taking pasted text for a formula."""
    inert = "\u2060" if re.match(r"\s*([=@]|[-+](?![$€£¥]?[\d.,]+%?( |$)))", text) else ""
    return inert + Markup(" ").join(map(_word, text.split(" ")))


def is_number(text: str) -> bool:
    return len(text) <= LONGEST and bool(_NUMBER.fullmatch(text))


def _cell(text: str) -> str:
    return f'<td class="number">{html.escape(pastable(text))}</td>' if is_number(text) else f"<td>{unbroken(text)}</td>"


def cell(text: str) -> Markup:
    return Markup(_cell(text))


def body(rows: Sequence[Sequence[str]]) -> Markup:
    """Many times quicker than a template's loop."""
    return Markup("\n".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows))


def pastable(text: str) -> str:
    """Spreadsheets do not know the true minus sign."""
    return text.replace("−", "-")
