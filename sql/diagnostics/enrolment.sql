-- One row per arm, phase and day of entry: the users who entered, and the units whose first user did.
WITH users AS (
    SELECT arm, entry_phase, entry_day, count(*) AS users FROM {{ user_facts }} GROUP BY 1, 2, 3
),
units AS (
    SELECT arm, entry_phase, entry_day, count(*) AS units
    FROM (
        SELECT arm, entry_phase, min(entry_day) AS entry_day FROM {{ user_facts }} WHERE {{ clustered }} GROUP BY 1, 2, unit_id
    ) AS firsts
    GROUP BY 1, 2, 3
)
SELECT arm, entry_phase, entry_day, users, coalesce(units, 0)
FROM users
LEFT JOIN units USING (arm, entry_phase, entry_day)
ORDER BY 3, 1, 2
