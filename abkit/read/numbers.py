"""Numbers as people write them: `45%`, `$1,299.00`, `12,5`, `NA`, `TRUE`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from abkit.engine.files import query_sql, unpivoted
from abkit.errors import NeedsSetting
from abkit.quoting import identifier, literal, literals
from abkit.read.values import MISSING

Rows = Callable[[str], list[tuple[Any, ...]]]

EMPTY = (*MISSING, "None", "none", "na", "Null", "-", "–", "—", ".")
TRUE, FALSE = ("true", "t", "yes", "y"), ("false", "f", "no", "n")
SYMBOLS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}

_CODE = "^[A-Z]{3} | [A-Z]{3}$"
_DECORATION = f"{_CODE}|US|[$€£¥₹% '’\u00a0\u202f)]"
_EITHER = "^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_POINT = "^[-+]?([0-9]*|[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3})([.][0-9]*)?([eE][-+]?[0-9]+)?$"
_COMMA = "^[-+]?([0-9]*|[1-9][0-9]{0,2}([.][0-9]{3})+)(,[0-9]+)?([eE][-+]?[0-9]+)?$"


@dataclass(frozen=True)
class Spelling:
    """How the values of one text column read as numbers."""

    values: int = 0
    unusual: int = 0
    bad: int = 0
    point: int = 0
    comma: int = 0
    either: str | None = None
    whole: bool = True
    binary: bool = True
    words: int = 0
    padded: int = 0


def _matches(value: str, pattern: str) -> str:
    return f"regexp_matches({value}, {literal(pattern)})"


def _bare(value: str) -> str:
    return f"replace(replace(regexp_replace({value}, {literal(_DECORATION)}, '', 'g'), '(', '-'), '−', '-')"


def _plain(value: str) -> str:
    number = f"TRY_CAST({value} AS DOUBLE)"
    return f"CASE WHEN abs({number}) < 1e19 AND NOT contains({value}, '_') THEN {number} END"


def is_empty(value: str) -> str:
    return f"({value} IS NULL OR {value} IN ({literals(EMPTY)}))"


def number(value: str, decimal: str | None) -> str:
    """SQL for the number in a text. `decimal` settles 1,234; None says that every value is a plain number."""
    if decimal is None:
        return f"TRY_CAST({value} AS DOUBLE)"
    bare = _bare(value)
    readings = [
        f"WHEN {_matches(bare, _POINT)} THEN replace({bare}, ',', '')",
        f"WHEN {_matches(bare, _COMMA)} THEN replace(replace({bare}, '.', ''), ',', '.')",
    ]
    words = f"WHEN lower({value}) IN ({literals(TRUE)}) THEN '1' WHEN lower({value}) IN ({literals(FALSE)}) THEN '0'"
    digits = f"TRY_CAST(CASE {words} {' '.join(readings if decimal == '.' else readings[::-1])} END AS DOUBLE)"
    return f"nullif(least(greatest(coalesce({digits}, 1e19), -1e19), 1e19), 1e19)"


def currency(value: str) -> str:
    """SQL for the currency that an amount's text names."""
    symbols = " ".join(f"WHEN contains({value}, '{symbol}') THEN '{code}'" for symbol, code in SYMBOLS.items())
    return f"CASE WHEN {_matches(value, _CODE)} THEN trim(regexp_extract({value}, {literal(_CODE)}, 0)) {symbols} END"


def mostly_text(rows: Rows, relation: str, columns: Sequence[str]) -> set[str]:
    """A quick way out for columns of words: those with a thousand of them in the first rows."""
    if not columns:
        return set()
    words = f"TRY_CAST(cell AS DOUBLE) IS NULL AND NOT {is_empty('cell')}"
    spans = {"rows": relation, "words": words, "no_number": f"{number('cell', '.')} IS NULL"}
    return {
        columns[int(place[1:])]
        for (place,) in rows(query_sql("reading/text_columns", **spans, **unpivoted(map(identifier, columns))))
    }


def survey(rows: Rows, relation: str, columns: Sequence[str]) -> dict[str, Spelling]:
    """How each column's values read as numbers, in one query."""
    if not columns:
        return {}
    bare = _bare("spelled")
    spans = {
        "rows": relation,
        "amount": number("spelled", "."),
        "blank": is_empty("spelled"),
        "plain": _plain("spelled"),
        "bare": bare,
        **{
            name: _matches(bare, pattern)
            for name, pattern in (("either", _EITHER), ("point", _POINT), ("comma", _COMMA))
        },
        "words": literals(TRUE + FALSE),
    }
    surveyed = rows(query_sql("reading/number_spellings", **spans, **unpivoted(map(identifier, columns))))
    return dict.fromkeys(columns, Spelling()) | {
        columns[int(place[1:])]: Spelling(*counts) for place, *counts in surveyed
    }


def decimal_mark(spellings: dict[str, Spelling], setting: str | None, where: str) -> str:
    """The mark that the unambiguous values use, for those that could be read both ways."""
    point, comma = any(s.point for s in spellings.values()), any(s.comma for s in spellings.values())
    for name, spelling in spellings.items():
        if not setting and spelling.either and (comma if point else not comma and "," in spelling.either):
            raise NeedsSetting(
                f"{where}: {spelling.either} in {name} could have a decimal or a thousands mark. "
                'Set input.decimal = "." or "," in abkit.toml.',
                "input.decimal",
                [".", ","],
            )
    return setting or ("," if comma and not point else ".")
