-- One row per source and fate: how many of the rows read met it. A row that any experiment uses is used.
WITH scoped AS (
    SELECT user_id, experiment AS scope, assigned_us, entered_us, end_us, excluded FROM entries
    UNION ALL
    -- The empty scope is for rows that name no experiment.
    SELECT user_id, '', assigned_us, entered_us, end_us, NULL FROM entries WHERE excluded IS NULL
    UNION ALL
    SELECT user_id, '', 0, 0, 0, min(excluded) FROM entries GROUP BY user_id HAVING count(excluded) = count(*)
),
-- Cut all of each user's time into stretches that do not overlap, one for each entry.
stretches AS (
    SELECT
        user_id, scope, assigned_us, entered_us, excluded,
        CASE WHEN row_number() OVER by_entry = 1 THEN -9223372036854775807 ELSE entered_us END AS from_us,
        coalesce(lead(entered_us) OVER by_entry, 9223372036854775807) AS to_us,
        max(end_us) OVER by_entry AS end_us
    FROM scoped
    WHERE (scope <> '' OR /*<shared_rows>*/ true /*</>*/)
    WINDOW by_entry AS (PARTITION BY user_id, scope ORDER BY entered_us, end_us)
),
dated AS (
    SELECT source, problem, user_id, event, experiment, time_us AS logged_us, time_us
    FROM numbered_rows
    WHERE slot = 1 AND event IS DISTINCT FROM 'refund' AND /*<rows>*/ true /*</>*/
    UNION ALL
    SELECT source, problem, user_id, event, experiment, time_us, coalesce(ordered_us, time_us)
    FROM numbered_rows
    LEFT JOIN (SELECT DISTINCT user_id AS buyer, order_id AS refunded_order, ordered_us FROM refunds) AS orders
        ON order_id = refunded_order AND user_id = buyer
    WHERE slot = 1 AND event = 'refund'
),
counted AS (
    SELECT
        source,
        problem,
        excluded,
        logged_us >= /*<until>*/ 4611686018427387904 /*</>*/ AS is_later,
        entered_us IS NULL AS is_stranger,
        time_us < entered_us AND time_us >= assigned_us + CASE WHEN event = 'assignment' THEN 1 ELSE 0 END
            OR (time_us >= end_us AND to_us < 9223372036854775807 AND scope <> '') AS is_exposed,
        time_us < entered_us OR (time_us >= end_us AND to_us < 9223372036854775807) AS is_early,
        time_us >= end_us AS is_late,
        /*<gaps>*/ false /*</>*/ AS in_gap,
        count(*) AS row_count
    FROM dated
    LEFT JOIN stretches
        ON dated.user_id = stretches.user_id
        AND coalesce(experiment, '') = scope
        AND coalesce(time_us, -9223372036854775807) >= from_us
        AND coalesce(time_us, -9223372036854775807) < to_us
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
)
SELECT
    source,
    CASE
        WHEN is_later AND coalesce(problem, '') NOT LIKE 'timestamp%' THEN 'at or after --until'
        WHEN problem IS NOT NULL THEN problem
        WHEN is_stranger THEN 'user in no analysed experiment'
        WHEN excluded IS NOT NULL THEN excluded
        WHEN in_gap THEN 'on an excluded day'
        WHEN is_exposed THEN /*<exposed>*/ 'before start, once assigned' /*</>*/
        WHEN is_early THEN 'pre_period'
        WHEN is_late THEN 'after the experiment ended'
        ELSE 'used'
    END AS fate,
    problem IS NOT NULL AS bad,
    CAST(sum(row_count) AS BIGINT) AS row_count
FROM counted
GROUP BY 1, 2, 3
