-- One row per participant and stretch of days by whose end they had entered: their amounts in it.
WITH users AS (
    SELECT * FROM (SELECT participant, arm, entry_phase, unit_id, entry_day FROM user_facts WHERE {{ users }}) AS own
    CROSS JOIN ({{ stretches }}) AS stretches
    WHERE entry_day < first_day + {{ days }}
),
amounts AS (
    SELECT participant, event_day - (event_day - {{ origin }}) % {{ days }} AS first_day, {{ sums }}
    FROM user_days
    WHERE event_age >= 0
    GROUP BY 1, 2
)
SELECT * FROM users LEFT JOIN amounts USING (participant, first_day) ORDER BY participant, first_day
