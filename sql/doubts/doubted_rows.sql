-- One row per experiment, source, variant and event of some rows in doubt, and by whether a setting can keep them: as
-- counted_rows.sql. The variant is null if neither the row nor its user tells it. A stray's time is not believed.
WITH doubted AS (
    {% for event, carrying in [(none, "true")] + carried.items() | list %}
    {{ "UNION ALL" if not loop.first else "" }}
    SELECT
        source, user_id, user_key, experiment AS named_experiment, variant AS named_variant,
        {{ event | literal if event else "CASE WHEN event = 'activity' THEN event_name ELSE event END" }} AS event,
        CASE WHEN problem IS DISTINCT FROM {{ stray | literal }} THEN time_us END AS time_us,
        {{ weight }} AS weight,
        abs({{ amount }}) / slots AS amount,
        coalesce({{ can_keep }}, false) AS can_keep
    FROM {{ rows }}
    WHERE {{ condition }} AND {{ carrying }}
    {% endfor %}
),
spans AS (
    SELECT experiment, min(entered_us) AS first_us, least(max(end_us), {{ until }}) AS last_us FROM participants GROUP BY experiment
),
users AS (
    SELECT experiment, user_key, min(CASE WHEN excluded IS NULL THEN variant END) AS variant, min(entered_us) AS entered_us
    FROM entries
    WHERE user_key IN (SELECT user_key FROM doubted)
    GROUP BY 1, 2
)
SELECT
    experiment, source, can_keep, coalesce(variant, named_variant), event,
    sum(weight),
    count(DISTINCT user_id) + count(*) - count(user_id),
    coalesce(sum(CAST(weight * CASE event WHEN 'purchase' THEN amount WHEN 'refund' THEN -amount END AS DECIMAL(38, 12))), 0)
FROM doubted
CROSS JOIN spans
LEFT JOIN users USING (experiment, user_key)
WHERE coalesce(named_experiment = experiment, true)
    AND coalesce(event NOT IN ('assignment', 'profile'), true)
    AND coalesce(time_us >= coalesce(entered_us, first_us) AND time_us < last_us, true)
    -- A user who is excluded, or in no variant, would not count anyway.
    AND (variant IS NOT NULL OR (entered_us IS NULL AND (named_variant IS NOT NULL OR user_id IS NULL)))
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 2, 3, 4, 5
