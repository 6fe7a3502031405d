"""Corrections for many comparisons. An undefined p-value stays undefined and is not counted in its family."""

from collections.abc import Sequence


def _ranked(p_values: Sequence[float | None]) -> list[tuple[float, int]]:
    return sorted((p, place) for place, p in enumerate(p_values) if p is not None)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm (1979): bounds the chance of any false positive, under any dependence."""
    adjusted = list(p_values)
    ranked = _ranked(p_values)
    running = 0.0
    for rank, (p, place) in enumerate(ranked):
        adjusted[place] = running = max(running, min(1.0, p * (len(ranked) - rank)))
    return adjusted


def benjamini_hochberg(p_values: Sequence[float | None]) -> list[float | None]:
    """Benjamini and Hochberg (1995): bounds the expected share of false findings, under positive dependence."""
    adjusted = list(p_values)
    ranked = _ranked(p_values)
    running = 1.0
    for rank, (p, place) in reversed(list(enumerate(ranked, 1))):
        adjusted[place] = running = min(running, p * len(ranked) / rank)
    return adjusted
