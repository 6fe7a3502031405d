-- One row per arm, phase and day: sums of products of that day's own amounts, and what the day adds to those of running totals.
WITH days AS (
    SELECT participant, event_day, {{ today }}
    FROM user_days
    WHERE event_age >= 0
    GROUP BY 1, 2
),
running AS (
    SELECT *, {{ so_far }}
    FROM days
    WINDOW so_far AS (PARTITION BY participant ORDER BY event_day ROWS UNBOUNDED PRECEDING)
),
amounts AS (
    SELECT arm, entry_phase, event_day, {{ amounts }}
    FROM running
    JOIN (SELECT participant, arm, entry_phase {{ covariates }} FROM user_facts) AS users USING (participant)
)
SELECT arm, entry_phase, event_day, {{ products }} FROM amounts GROUP BY 1, 2, 3
