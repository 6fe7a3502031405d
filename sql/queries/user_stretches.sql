-- One row per participant and stretch of days by whose end they had entered: their amounts in it.
WITH users AS (
    SELECT * FROM (SELECT participant, arm, entry_phase, unit_id, entry_day FROM user_facts WHERE /*<users>*/ true /*</>*/) AS own
    CROSS JOIN (/*<stretches>*/ SELECT 0 AS first_day /*</>*/) AS stretches
    WHERE entry_day < first_day + /*<days>*/ 7 /*</>*/
),
amounts AS (
    SELECT participant, event_day - (event_day - /*<origin>*/ 0 /*</>*/) % /*<days>*/ 7 /*</>*/ AS first_day, /*<sums>*/ sum(impressions) AS sum_0 /*</>*/
    FROM user_days
    WHERE event_age >= 0
    GROUP BY 1, 2
)
SELECT * FROM users LEFT JOIN amounts USING (participant, first_day) ORDER BY participant, first_day
