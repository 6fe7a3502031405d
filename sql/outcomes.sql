-- One row per impression that earned a response, dated by the impression; and one per item and day of organic ones.
-- Double clicks count once, and of several progress pings the furthest counts.
WITH dated AS (
    SELECT
        *,
        coalesce(shown_at, since_entry) AS dated_at,
        coalesce(shown_day, event_day) AS dated_day,
        CASE WHEN shown_at IS NOT NULL OR item_key IS NULL THEN coalesce(shown_at, since_entry) END AS occasion
    FROM credits
)
SELECT
    participant,
    item_key,
    shown_at,
    position,
    impression_id,
    dated_day AS event_day,
    CASE WHEN dated_at < 0 THEN -1 ELSE CAST(dated_at // 86400000000 AS INTEGER) END AS event_age,
    bool_or(event = 'click') AS clicked,
    bool_or(event = 'watch' AND coalesce(watch_pct > 0, true)) AS watched,
    max(CASE WHEN event = 'watch' THEN watch_pct END) AS watch_pct,
    bool_or(event = 'purchase') AS purchased,
    sum(CASE WHEN event = 'purchase' THEN CAST(revenue AS DECIMAL(38, 12)) END) AS revenue
FROM dated
GROUP BY 1, 2, 3, 4, 5, 6, 7, occasion
