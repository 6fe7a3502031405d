"""Count what is in doubt, and work the metrics that decide out the other way."""

from collections.abc import Mapping
from dataclasses import replace

from abkit.measure.batch import Batch
from abkit.measure.doubts.passive import passive_doubt
from abkit.measure.doubts.rows import RowSources, row_doubts
from abkit.measure.doubts.users import bot_doubts, extremes_doubt
from abkit.model.summary import Summary


def with_doubts(batch: Batch, summaries: Mapping[str, Summary], sources: RowSources) -> dict[str, Summary]:
    """A log with nothing in doubt costs no query."""
    of_rows = row_doubts(batch, {name: summary for name, summary in summaries.items() if summary.weighs_rows}, sources)
    of_bots = bot_doubts(batch, summaries)
    doubted = {}
    for name, summary in summaries.items():
        doubts = [
            *of_rows.get(name, ()),
            of_bots.get(name),
            extremes_doubt(batch, summary),
            passive_doubt(batch, summary),
        ]
        doubted[name] = replace(summary, doubts=tuple(filter(None, doubts)))
    return doubted
