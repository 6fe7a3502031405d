"""The one question behind the scorecard, phases, segments, days and breakdowns."""

from dataclasses import replace

from abkit.measure.batch import EVERYONE, Batch, Cells, Groups, Metrics, only
from abkit.measure.days import Days, day_cells
from abkit.measure.impressions import Impressions, level_cells


def moments(
    batch: Batch,
    metrics: Metrics,
    by: Groups | Days | Impressions = EVERYONE,
    where: str = "true",
    adjusted: bool = False,
) -> Cells:
    """The moments of each experiment's metrics, by variant, phase and slice.

    `where` is SQL over `user_facts` that chooses the users. If `adjusted`, the moments have CUPED's covariates too;
    those of impressions never do.
    """
    batch = replace(batch, where=where)
    if isinstance(by, Days):
        return day_cells(batch, metrics, adjusted)
    if isinstance(by, Impressions):
        return level_cells(batch, metrics, by)
    return only(batch.cells(batch.variables(metrics, adjusted), by), metrics)
