-- One row per participant with an event of an unknown name: their facts if those were no visits, and the days that
-- had no other visit.
WITH acted AS (
    SELECT
        participant, event_day, event_age,
        bool_or(event IN ({{ unnamed | literals }})) AS has_unnamed,
        bool_or(event NOT IN ({{ unnamed | literals }}) AND {{ sign_of_user }} AND NOT is_passive OR since_entry = 0) AS has_named
    FROM actions
    WHERE since_entry >= 0 AND participant IN (SELECT participant FROM actions WHERE event IN ({{ unnamed | literals }}))
    GROUP BY 1, 2, 3
),
days AS (
    SELECT
        participant, event_day, event_age,
        impressions IS NOT NULL OR coalesce(has_named, false) AS is_active,
        impressions IS NULL AND has_unnamed AND NOT has_named AS is_lone
    FROM user_days
    LEFT JOIN acted USING (participant, event_day, event_age)
    WHERE event_age >= 0 AND participant IN (SELECT participant FROM acted)
)
SELECT
    participant,
    count(CASE WHEN is_lone THEN 1 END) AS lone_days
    {%- for sql in sums %},
    {{ sql }} AS named_{{ loop.index }}
    {%- endfor +%}
FROM days
GROUP BY participant
