"""How often each item was bought and shown, and each creator shown, in samples of equal size."""

from collections.abc import Mapping, Sequence

from abkit.engine.files import query_sql
from abkit.engine.histograms import query_spreads
from abkit.measure.batch import Batch
from abkit.model.summary import Sample

ROWS = {
    "bought": {"rows": "sales", "condition": "event = 'purchase'", "key": "item_key"},
    "shown": {"rows": "shown", "condition": "true", "key": "item_key"},
    "exposed": {"rows": "exposures", "condition": "true", "key": "creator"},
}
QUERIES = {"bought": "metrics/item_sales", "exposed": "metrics/creator_exposures"}


def sample_items(
    batch: Batch, catalogues: Mapping[str, int], sizes: Mapping[str, int], phases: Mapping[str, int]
) -> dict[str, dict[str, Sample]]:
    """`catalogues` has the kinds of sample to take, each with its number of items. A sample is of one phase."""
    samples: dict[str, dict[str, Sample]] = {name: {} for name in batch.designs}
    if not catalogues:
        return samples
    batch.engine.scratch_table(
        "sampled_users", batch.sql("metrics/sampled_users", sample_size=batch.by_arm(sizes), phase=batch.by_arm(phases))
    )
    for kind, catalogue in catalogues.items():
        key = ROWS[kind]["key"]
        rows = ROWS[kind] | {"condition": f"{ROWS[kind]['condition']} AND {batch.during}"}
        spreads = query_spreads(batch.engine, query_sql("metrics/item_counts", **rows), key)
        for name, by_kind in samples.items():
            by_variant = {batch.arms[arm][1]: spread for arm, spread in spreads.items() if batch.arms[arm][0] == name}
            by_kind[kind] = Sample(sizes[name], catalogue, by_variant)
    return samples


def catalogue_sizes(batch: Batch, kinds: Sequence[str]) -> dict[str, int]:
    sizes = {key: _catalogue(batch, key) for key in {ROWS[kind]["key"] for kind in kinds}}
    return {kind: sizes[ROWS[kind]["key"]] for kind in kinds}


def _catalogue(batch: Batch, key: str) -> int:
    """The items or creators that are listed, or those in the log if they are more."""
    listed, column = (batch.log.items.count, key) if key == "item_key" else (batch.log.creators.listed, "shown_maker")
    return max(listed, int(batch.engine.rows(f"SELECT count(DISTINCT {column}) FROM facts")[0][0]))


def counts_sql(kind: str, users: str, sample: Sample) -> str:
    return query_sql(QUERIES[kind], sample_size=sample.units, users=users).strip()
