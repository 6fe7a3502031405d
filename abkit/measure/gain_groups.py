"""A metric in groups of users whose offline gain is alike."""

from collections import Counter, defaultdict
from pathlib import Path

from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch, Groups
from abkit.measure.moments import moments
from abkit.model.gains import GainBand, Gains
from abkit.model.metric import Metric
from abkit.model.summary import Slice

BANDS = 5


def measure_gains(batch: Batch, metric: Metric, path: Path, model: str) -> Gains:
    """Of the batch's one experiment. `path` is a file in the engine's scratch folder, with each user's gain."""
    engine, [name] = batch.engine, batch.designs
    engine.table_from_file("offline_gains", path)
    engine.scratch_table("gain_groups", query_sql("metrics/gain_groups", experiment=name, model=model, groups=BANDS))
    counts = "count(*), count(CASE WHEN is_timed THEN 1 END), count(CASE WHEN is_late THEN 1 END)"
    query = f"SELECT gain_arm, gain_band, sum({decimal('gain')}), {counts} FROM gain_groups GROUP BY 1, 2"
    users: dict[int, Counter[str]] = defaultdict(Counter)
    sums: dict[int, float] = defaultdict(float)
    timed = late = 0
    for _, variant, (band, gain, everyone, with_times, after_entry) in sorted(batch.rows(query)):
        users[band][variant] = everyone
        sums[band] += float(gain)
        timed, late = timed + with_times, late + after_entry
    if len(users) < 2:
        return Gains([], timed, late)
    by = Groups("gain_band", lambda band: Slice("segment", "", str(band)), "JOIN gain_groups USING (participant)")
    cells = moments(batch, {name: [metric]}, by)[name]
    bands = [
        GainBand(
            sums[band] / users[band].total(),
            users[band],
            {variant: cell for (_, part, variant), cell in cells.items() if part.level == str(band)},
        )
        for band in sorted(users)
    ]
    return Gains(bands, timed, late)
