-- One row per unit and day since its first: that day's own amounts, and its totals so far.
-- A user's amounts are `arrival`s on their day of entry, and `change`s on the days on which they act.
WITH days AS (
    SELECT participant, event_day, {{ today }}
    FROM {{ user_days }}
    WHERE event_age >= 0 AND {{ by_day }}
    GROUP BY 1, 2
),
running AS (
    SELECT *, {{ so_far }}
    FROM days
    WINDOW so_far AS (PARTITION BY participant ORDER BY event_day ROWS UNBOUNDED PRECEDING)
),
steps AS (
    SELECT arm, entry_phase, unit_id, entry_day AS event_day, {{ arrivals }}
    FROM {{ users }}
    UNION ALL
    SELECT arm, entry_phase, unit_id, event_day, {{ changes }}
    FROM running
    JOIN (SELECT participant, arm, entry_phase, unit_id FROM {{ users }}) AS users USING (participant)
),
unit_steps AS (
    SELECT arm, entry_phase, unit_id, event_day, {{ sums }}
    FROM steps
    GROUP BY 1, 2, 3, 4
),
calendar AS (
    SELECT arm, entry_phase, unit_id, event_day
    FROM (SELECT arm, entry_phase, unit_id, min(event_day) AS first_day FROM unit_steps GROUP BY 1, 2, 3) AS units
    JOIN arms USING (arm)
    JOIN (SELECT DISTINCT experiment, event_day FROM unit_steps JOIN arms USING (arm)) AS logged USING (experiment)
    WHERE event_day >= first_day
)
SELECT *, {{ totals }}
FROM calendar
LEFT JOIN unit_steps USING (arm, entry_phase, unit_id, event_day)
WINDOW so_far AS (PARTITION BY arm, entry_phase, unit_id ORDER BY event_day ROWS UNBOUNDED PRECEDING)
ORDER BY arm, entry_phase, unit_id, event_day
