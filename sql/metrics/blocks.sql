-- One row per arm, phase and block of units: the units, and the sums of their variables.
SELECT arm, entry_phase, block, {{ sums }}
FROM (
    SELECT arm, entry_phase, min(block) AS block, {{ variables }}
    FROM {{ users }}
    JOIN ({{ blocks }}) AS dealt USING (participant)
    GROUP BY arm, entry_phase, unit_id
) AS units
GROUP BY 1, 2, 3
