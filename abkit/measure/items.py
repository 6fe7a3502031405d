"""How often each item was bought, and shown, in samples of equal size."""

from collections.abc import Mapping

from abkit.engine.files import query_sql
from abkit.engine.histograms import query_spreads
from abkit.measure.batch import Batch
from abkit.model.summary import Sample

ROWS = {
    "bought": {"rows": "sales", "condition": "event = 'purchase'"},
    "shown": {"rows": "shown", "condition": "true"},
}


def sample_items(
    batch: Batch, kinds: list[str], sizes: Mapping[str, int], phases: Mapping[str, int], listed: int
) -> dict[str, dict[str, Sample]]:
    """The catalogue is the `listed` items, or those in the log if they are more. Each sample is of one phase."""
    samples: dict[str, dict[str, Sample]] = {name: {} for name in batch.designs}
    if not kinds:
        return samples
    catalogue = max(listed, batch.engine.rows("SELECT count(DISTINCT item_key) FROM facts")[0][0])
    batch.engine.scratch_table(
        "sampled_users", query_sql("metrics/sampled_users", sample_size=batch.by_arm(sizes), phase=batch.by_arm(phases))
    )
    for kind in kinds:
        spreads = query_spreads(batch.engine, query_sql("metrics/item_counts", **ROWS[kind]), "item_key")
        for name, by_kind in samples.items():
            by_variant = {batch.arms[arm][1]: spread for arm, spread in spreads.items() if batch.arms[arm][0] == name}
            by_kind[kind] = Sample(sizes[name], catalogue, by_variant)
    return samples


def sales_sql(users: str, sample: Sample) -> str:
    return query_sql("metrics/item_sales", sample_size=sample.units, users=users).strip()
