-- One row per participant: their amounts in all, in their early days, in the second half of the experiment, and in the
-- days that stand for a year's traffic.
WITH users AS (
    SELECT
        participant, arm, entry_phase, unit_id, followed_us, {{ early_days }} AS early_days,
        {{ middle_day }} AS middle_day, {{ typical_from }} AS typical_from, {{ typical_to }} AS typical_to,
        {{ totals | map("identifier") | join(", ") }}
    FROM user_facts
),
periods AS (
    SELECT participant, {{ sums }}
    FROM user_days
    JOIN (SELECT participant, early_days, middle_day, typical_from, typical_to FROM users) AS limits USING (participant)
    WHERE event_age >= 0
    GROUP BY participant
)
SELECT * FROM users LEFT JOIN periods USING (participant) ORDER BY participant
