-- One row per experiment, first variant and event of the users who were seen in two variants: as counted_rows.sql.
WITH crossed AS (
    SELECT experiment AS crossed_in, user_key AS crosser, variant AS first_variant, entered_us, end_us
    FROM entries
    WHERE standing = 'crossed'
),
logged AS (
    SELECT user_key, CASE WHEN event = 'activity' THEN event_name ELSE event END AS event, experiment, time_us, revenue
    FROM facts
    WHERE event NOT IN ('assignment', 'profile')
)
SELECT
    crossed_in, first_variant, event, count(*), count(DISTINCT user_key),
    coalesce(sum(CAST(CASE event WHEN 'purchase' THEN revenue WHEN 'refund' THEN -revenue END AS DECIMAL(38, 12))), 0)
FROM logged
JOIN crossed ON user_key = crosser
WHERE coalesce(experiment = crossed_in, true) AND coalesce(time_us >= entered_us AND time_us < end_us, true)
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3
