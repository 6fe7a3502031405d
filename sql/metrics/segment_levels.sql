-- One row per arm, phase and level of a column, for an experiment's first levels: its users, those who had other values
-- too, and those whose value was known at entry.
SELECT arm, entry_phase, level, users, varying, known
FROM (
    SELECT
        experiment, arm, entry_phase, {{ level }} AS level, count(*) AS users,
        count(CASE WHEN {{ varies }} THEN 1 END) AS varying,
        count(CASE WHEN {{ known }} THEN 1 END) AS known
    FROM {{ user_facts }}
    GROUP BY 1, 2, 3, 4
) AS levels
QUALIFY dense_rank() OVER (PARTITION BY experiment ORDER BY level) <= {{ most }}
