"""Estimate from a log how much attention each position gets. CTR by position would not do: good items sit on top."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from abkit.config.settings import Replay
from abkit.engine.files import query_sql
from abkit.errors import InputError, setting
from abkit.model.moments import Vector
from abkit.offline.logged.impressions import Impressions
from abkit.stats.attention import Attention, Cells, Whole, by_regression, by_two_rankers, same_items_p

Source = Literal["set", "random", "scores", "rankers"]

# Relative standard errors of attention. An estimate within the first is taken at once, and none beyond the second.
PRECISE, USABLE = 0.1, 0.25
# Scores tell all that a ranker knew only if this share of neighbours is in their order.
IN_ORDER = 0.95
# The first two scores of a list are often nearly tied: the 5th percentile of their gap is under a tenth of its median.
# If it is above this share, the position itself keeps them apart.
NEAR_TIES = 0.2
# Two rankers are taken to choose different items below this p-value.
OTHER_ITEMS = 0.001
# The sums that are fetched for the items of two rankers.
MAX_CELLS = 2_000_000


class CannotReplay(InputError):
    """A log, or a candidate, that does not allow a replay."""


class _Unfit(Exception):
    """The log breaks what one way to estimate attention assumes."""


@dataclass(frozen=True)
class Examination:
    attention: Attention
    source: Source


def examination(impressions: Impressions, baseline: str, own_score: str | None, settings: Replay) -> Examination:
    """`own_score` is the column with the scores of the ranker that served the `baseline` variant."""
    places = impressions.places
    if places < 2:
        raise CannotReplay(f"{impressions.where}: its impressions have no positions, or one. Set columns.position.")
    if given := settings.examination:
        if len(given) < impressions.sizes[impressions.arms[baseline]][2]:
            raise InputError(f"replay.examination has {len(given)} positions, and the log {places}. Give one for each.")
        return Examination(Attention.given(np.array(given), impressions.groups), "set")
    tried, flaws = [], []
    for source, estimate in _ways(impressions, baseline, own_score):
        try:
            attention = estimate()
        except _Unfit as flaw:
            flaws.append(str(flaw))
            continue
        if attention and _error(attention) <= PRECISE:
            return Examination(attention, source)
        if attention and _error(attention) <= USABLE:
            tried.append(Examination(attention, source))
    if tried:
        return min(tried, key=lambda one: _error(one.attention))
    example = ",".join(["1", *["?"] * (min(places, 5) - 1)])
    why = " ".join(flaws) or (
        "That takes enough clicks on traffic in a random order, on impressions with the ranker's own score, or on the"
        " same items under two rankers."
    )
    raise CannotReplay(
        f"{impressions.where}: does not tell how much attention each position gets. {why} Give the attention of all"
        f" {places} positions, as in {setting('replay.examination', example)}."
    )


def _error(attention: Attention) -> float:
    """The typical one, where the attention is."""
    variances = (attention.errors**2).sum(axis=0)
    return float(np.sqrt(np.average(variances[1:], weights=1 / np.arange(2, len(variances) + 1))))


def _ways(
    impressions: Impressions, baseline: str, own_score: str | None
) -> Iterator[tuple[Source, Callable[[], Attention | None]]]:
    """Those that assume least come first."""
    if any(random for _, random, *_ in impressions.sizes.values()):
        yield "random", lambda: _from_random(impressions)
    if own_score:
        yield "scores", lambda: _from_scores(impressions, baseline, own_score)
    others = {arm: shown - random for arm, (shown, random, *_) in impressions.sizes.items()}
    others.pop(impressions.arms[baseline], None)
    if any(others.values()):
        yield "rankers", lambda: _from_rankers(impressions, baseline, max(sorted(others), key=others.__getitem__))


def _cells(impressions: Impressions, sums: dict[str, Any], *keys: str) -> tuple[Cells, dict[str, Whole]]:
    """The cells are the combinations of the `keys`. Each key's value in each cell comes with them."""
    columns = np.column_stack([np.asarray(sums[key], dtype=np.int64) for key in keys])
    lowest = columns.min(axis=0)
    sizes = columns.max(axis=0) - lowest + 1
    codes, cell = np.unique(np.ravel_multi_index(tuple((columns - lowest).T), sizes), return_inverse=True)
    values = {key: place + low for key, place, low in zip(keys, np.unravel_index(codes, sizes), lowest, strict=True)}
    shown, clicks = (np.asarray(sums[name], dtype=float) for name in ("impressions", "clicks"))
    return Cells(cell, np.asarray(sums["unit_group"], dtype=np.int64), shown, clicks, impressions.groups), values


def _indicators(values: Whole) -> Vector:
    return np.asarray(values[:, None] == np.unique(values), dtype=float)


def _from_random(impressions: Impressions) -> Attention | None:
    sums = impressions.engine.arrays(query_sql("replay/random_cells"))
    if not len(sums["place"]):
        return None
    cells, of_cell = _cells(impressions, sums, "place", "length_band")
    return by_regression(cells, of_cell["place"], _indicators(of_cell["length_band"]), impressions.places)


def _from_scores(impressions: Impressions, baseline: str, score: str) -> Attention | None:
    """Items with the same score land at different positions, by who they compete with.

    High scores all round are a sign of an eager user, so the request's mean score is held level too (Mundlak, 1978).
    """
    rows = impressions.of(baseline)
    orders = impressions.orders(rows, score)
    if orders.follow_scores < IN_ORDER:
        raise _Unfit("Its lists are not in the order of their scores.")
    if orders.least_gap > NEAR_TIES:
        raise _Unfit("The first two scores of a list are never close, so the score seems to include the position.")
    sums = impressions.engine.arrays(query_sql("replay/score_cells", rows=rows, score=score))
    cells, of_cell = _cells(impressions, sums, "place", "score_band", "usual_band", "length_band")
    shown = cells.by_cell(cells.impressions)
    own, usual = (cells.by_cell(np.asarray(sums[name], dtype=float)) / shown for name in ("scores", "usuals"))
    bands = _indicators(of_cell["score_band"]), _indicators(of_cell["length_band"])[:, 1:]
    controls = np.column_stack([*bands, own, own**2, usual, usual**2, own * usual])
    return by_regression(cells, of_cell["place"], controls, impressions.places)


def _from_rankers(impressions: Impressions, baseline: str, other: int) -> Attention | None:
    """Rankers mostly move an item up or down as a whole, which tells a curve far better than each of its points."""
    items = max(MAX_CELLS // (2 * impressions.places * impressions.groups), 100)
    query = query_sql("replay/item_cells", baseline=impressions.arms[baseline], other=other, items=items)
    sums = impressions.engine.arrays(query)
    if not len(sums["place"]):
        return None
    cells, of_cell = _cells(impressions, sums, "item", "ranker", "place")
    item, ranker, place = of_cell.values()
    if same_items_p(cells, item, ranker) < OTHER_ITEMS:
        raise _Unfit("Its variants choose different items, so an item's clicks under the two do not compare.")
    attention = None
    for pieces in (None, 2, 1):
        attention = by_two_rankers(cells, item, ranker, place, impressions.places, pieces)
        if attention and _error(attention) <= PRECISE:
            break
    return attention
