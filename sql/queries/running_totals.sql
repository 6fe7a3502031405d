-- One row per arm, phase and day: sums of products of that day's own amounts, and what the day adds to those of running totals.
WITH days AS (
    SELECT participant, event_day, /*<today>*/ sum(impressions) AS today_0 /*</>*/
    FROM user_days
    WHERE event_age >= 0
    GROUP BY 1, 2
),
running AS (
    SELECT *, /*<so_far>*/ sum(today_0) OVER so_far AS so_far_0 /*</>*/
    FROM days
    WINDOW so_far AS (PARTITION BY participant ORDER BY event_day ROWS UNBOUNDED PRECEDING)
),
amounts AS (
    SELECT arm, entry_phase, event_day, /*<amounts>*/ today_0 /*</>*/
    FROM running
    JOIN (SELECT participant, arm, entry_phase /*<covariates>*/ /*</>*/ FROM user_facts) AS users USING (participant)
)
SELECT arm, entry_phase, event_day, /*<products>*/ sum(today_0) /*</>*/ FROM amounts GROUP BY 1, 2, 3
