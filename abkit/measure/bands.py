"""Numbers and dates put into a few bands."""

import itertools
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context

from abkit.clock import DAY
from abkit.engine.base import Engine
from abkit.quoting import literal

# A band holds the values below its edge that no earlier band does. The last has none.
Bands = tuple[Sequence[float], Sequence[str]]
ACCOUNT_AGES: Bands = (
    (7 * DAY, 30 * DAY, 365 * DAY),
    ("new: under 7 days", "7 to 30 days", "30 days to a year", "over a year"),
)


def quartiles(engine: Engine, value: str, relation: str) -> Bands:
    """Edges are rounded to three digits. A value that most rows share ends up in a band of its own."""
    cuts = ", ".join(f"quantile_cont({value}, {share})" for share in (0.25, 0.5, 0.75))
    [(least, *quantiles)] = engine.rows(f"SELECT min({value}), {cuts} FROM {relation}")
    if least is None:
        return (), ("all",)
    if quantiles[0] == least:
        quantiles += engine.rows(f"SELECT min({value}) FROM {relation} WHERE {value} > {literal(least)}")[0]
    edges = sorted({edge for cut in quantiles if cut is not None and (edge := float(f"{cut:.3g}")) > least})
    return _labelled(edges)


def banded(value: str, edges: Sequence[float], results: Sequence[str | int], missing: str | int | None = None) -> str:
    whens = "".join(
        f" WHEN {value} < {literal(edge)} THEN {literal(result)}" for edge, result in zip(edges, results, strict=False)
    )
    return f"CASE WHEN {value} IS NULL THEN {literal(missing)}{whens} ELSE {literal(results[len(edges)])} END"


def tenths(engine: Engine, value: str, relation: str, unit: str = "") -> Bands:
    """Bands so narrow that little of a trend is left inside one. Each of a few values gets its own."""
    rows = f"FROM {relation} WHERE {value} IS NOT NULL"
    cuts = [row[0] for row in engine.rows(f"SELECT DISTINCT {value} {rows} LIMIT 11")]
    if len(cuts) > 10:
        quantiles = ", ".join(f"quantile_cont({value}, {tenth / 10})" for tenth in range(10))
        [cuts] = map(list, engine.rows(f"SELECT {quantiles} {rows}"))
    return _labelled(sorted({_rounded_down(cut) for cut in cuts})[1:], unit)


def _labelled(edges: Sequence[float], unit: str = "") -> Bands:
    if not edges:
        return (), ("all",)
    middle = [f"{low:,.10g} to under {high:,.10g}{unit}" for low, high in itertools.pairwise(edges)]
    return edges, (f"under {edges[0]:,.10g}{unit}", *middle, f"{edges[-1]:,.10g}{unit} and over")


def _rounded_down(value: float) -> float:
    """To three digits, so that the value itself lies in the band that begins there."""
    return float(Context(prec=3, rounding=ROUND_FLOOR).create_decimal(f"{value:.12g}"))
