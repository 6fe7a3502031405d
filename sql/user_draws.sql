-- One row per participant: the place of their unit in a random order of its variant and phase, the same on every run.
SELECT
    participant, experiment, variant,
    dense_rank() OVER (PARTITION BY arm, entry_phase ORDER BY md5(unit_id), unit_id) AS draw, arm, entry_phase
FROM participants
