-- One row per participant who was followed beyond their early days: their amounts in those days, and in the later ones.
WITH followed AS (
    SELECT participant, arm, entry_phase, unit_id, early_days
    FROM (SELECT *, /*<early_days>*/ 7 /*</>*/ AS early_days FROM user_facts) AS users
    WHERE followed_us >= (early_days + 1) * 86400000000
),
periods AS (
    SELECT participant, /*<sums>*/ sum(CASE WHEN event_age < early_days THEN impressions END) AS early_0 /*</>*/
    FROM user_days
    JOIN (SELECT participant, early_days FROM followed) AS users USING (participant)
    WHERE event_age >= 0
    GROUP BY participant
)
SELECT * FROM followed LEFT JOIN periods USING (participant) ORDER BY participant
