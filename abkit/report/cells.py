"""How text sits in a cell of a page."""

import re

from markupsafe import Markup, escape

# A longer word may break anywhere, since no column could hold it.
LONGEST = 30


def _word(word: str) -> Markup:
    if len(word) > LONGEST:
        return Markup('<span class="long">{}</span>').format(word)
    return (
        Markup('<span class="whole">{}</span>').format(word)
        if re.search(r"\S[-–/$€£¥?|]|[-–/%]\w", word)
        else escape(word)
    )


def unbroken(text: object) -> Markup:
    """Lines break only between words. A word joiner keeps a spreadsheet from taking pasted text for a formula."""
    text = str(text)
    inert = "\u2060" if re.match(r"\s*([=@]|[-+](?![$€£¥]?[\d.,]+%?( |$)))", text) else ""
    return inert + Markup(" ").join(map(_word, text.split(" ")))


def is_number(text: str) -> bool:
    return len(text) <= LONGEST and bool(
        re.fullmatch(r"(n/a|(over |under |[-+−<])?[$€£¥]?[\d.,]+(e[-+]\d+)?%?( pp)?)( to \S+( pp)?)?", text)
    )


def pastable(text: str) -> str:
    """Spreadsheets do not know the true minus sign."""
    return text.replace("−", "-")
