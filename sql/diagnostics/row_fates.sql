-- One row per source and `Placing`: how many of the rows read have it. A row that any experiment uses is used.
WITH scoped AS (
    SELECT user_key, experiment AS scope, assigned_us, entered_us, end_us, excluded FROM entries
    UNION ALL
    -- The empty scope is for rows that name no experiment.
    SELECT user_key, '', assigned_us, entered_us, end_us, NULL FROM entries WHERE excluded IS NULL
    UNION ALL
    SELECT user_key, '', 0, 0, 0, min(excluded) FROM entries GROUP BY user_key HAVING count(excluded) = count(*)
),
-- Cut all of each user's time into stretches that do not overlap, one for each entry.
stretches AS (
    SELECT
        user_key, scope, assigned_us, entered_us, excluded,
        CASE WHEN row_number() OVER by_entry = 1 THEN -9223372036854775807 ELSE entered_us END AS from_us,
        coalesce(lead(entered_us) OVER by_entry, 9223372036854775807) AS to_us,
        max(end_us) OVER by_entry AS end_us
    FROM scoped
    WHERE (scope <> '' OR {{ shared_rows }})
    WINDOW by_entry AS (PARTITION BY user_key, scope ORDER BY entered_us, end_us)
),
dated AS (
    SELECT source, problem, user_key, event, experiment, time_us AS logged_us, time_us
    FROM numbered_rows
    WHERE slot = 1 AND event IS DISTINCT FROM 'refund' AND {{ rows }}
    UNION ALL
    SELECT source, problem, user_key, event, experiment, time_us, coalesce(ordered_us, time_us)
    FROM numbered_rows
    LEFT JOIN (SELECT DISTINCT user_key AS buyer, order_id AS refunded_order, ordered_us FROM refunds) AS orders
        ON order_id = refunded_order AND user_key = buyer
    WHERE slot = 1 AND event = 'refund'
)
SELECT
    source,
    problem,
    excluded,
    logged_us >= {{ until }} AS is_later,
    entered_us IS NULL AS is_stranger,
    time_us < entered_us AND time_us >= assigned_us + CASE WHEN event = 'assignment' THEN 1 ELSE 0 END
        OR (time_us >= end_us AND to_us < 9223372036854775807 AND scope <> '') AS is_exposed,
    time_us < entered_us OR (time_us >= end_us AND to_us < 9223372036854775807) AS is_early,
    time_us >= end_us AS is_late,
    {{ gaps }} AS in_gap,
    count(*)
FROM dated
LEFT JOIN stretches
    ON dated.user_key = stretches.user_key
    AND coalesce(experiment, '') = scope
    AND coalesce(time_us, -9223372036854775807) >= from_us
    AND coalesce(time_us, -9223372036854775807) < to_us
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
