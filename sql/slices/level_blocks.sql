-- One row per variant, phase, block of units and level: the sums of some variables, and the block's units in all levels.
WITH dealt AS (
    SELECT participant, variant, entry_phase, unit_id, min(block) OVER (PARTITION BY variant, entry_phase, unit_id) AS block
    FROM slice_facts
    JOIN ({{ blocks }}) AS blocks USING (participant)
),
sizes AS (
    SELECT variant, entry_phase, block, count(DISTINCT unit_id) AS units FROM dealt GROUP BY 1, 2, 3
),
sums AS (
    SELECT variant, entry_phase, block, user_level, {{ row_level }} AS row_level, {{ sums }}
    FROM {{ facts }}
    JOIN (SELECT participant, block FROM dealt) AS placed USING (participant)
    GROUP BY 1, 2, 3, 4, 5
)
SELECT variant, entry_phase, block, units, user_level, row_level, {{ names }}
FROM sums
JOIN sizes USING (variant, entry_phase, block)
