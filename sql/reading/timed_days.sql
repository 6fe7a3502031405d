-- One row per user and day with timed rows: the last of them, and a moment for an impression that has only a date.
-- That is no earlier than a first assignment on that day, and else no later than the first click, watch or purchase.
WITH timed AS (
    SELECT user_id, event, experiment, time_us, {{ day }} AS timed_day
    FROM parsed_rows
    WHERE problem IS NULL AND time_us IS NOT NULL AND NOT ({{ dated }})
),
marked AS (
    SELECT *, event = 'assignment' AND time_us = min(time_us) OVER (PARTITION BY user_id, event, experiment) AS enters
    FROM timed
),
days AS (
    SELECT
        user_id AS timed_user, timed_day, max(time_us) AS latest_us,
        max(CASE WHEN enters THEN time_us END) AS entered_us,
        min(CASE WHEN event IN ('click', 'watch', 'purchase') THEN time_us END) AS responded_us
    FROM marked
    GROUP BY 1, 2
)
SELECT timed_user, timed_day, latest_us, CASE WHEN responded_us IS NOT NULL THEN greatest(entered_us, responded_us) END AS before_responses_us
FROM days
