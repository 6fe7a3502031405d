-- One row per participant: their amounts in their early days and later, in each half of the experiment, and in the days
-- that stand for a year's traffic.
WITH users AS (
    SELECT
        participant, arm, entry_phase, unit_id, followed_us, /*<early_days>*/ 7 /*</>*/ AS early_days,
        /*<middle_day>*/ 0 /*</>*/ AS middle_day, /*<typical_from>*/ 0 /*</>*/ AS typical_from, /*<typical_to>*/ 0 /*</>*/ AS typical_to
    FROM user_facts
),
periods AS (
    SELECT participant, /*<sums>*/ sum(CASE WHEN event_age < early_days THEN impressions END) AS early_0 /*</>*/
    FROM user_days
    JOIN (SELECT participant, early_days, middle_day, typical_from, typical_to FROM users) AS limits USING (participant)
    WHERE event_age >= 0
    GROUP BY participant
)
SELECT * FROM users LEFT JOIN periods USING (participant) ORDER BY participant
