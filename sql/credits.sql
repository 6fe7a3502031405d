-- One row per click, watch or purchase, with the impression that earns it. `shown_at` is null for an organic one.
-- Times are microseconds since entry. Credit never crosses from the pre-period into the experiment.
-- First choice: the impression that the response names.
WITH responses AS (
    SELECT
        actions.participant, actions.item_key, actions.since_entry, actions.impression_id, event, event_day, watch_pct,
        revenue, shown_at, shown_day, shown_position, shown_item
    FROM actions
    LEFT JOIN named_credits
        ON actions.participant = named_credits.participant
        AND actions.since_entry = named_credits.since_entry
        AND actions.impression_id = named_credits.impression_id
        AND actions.item_key IS NOT DISTINCT FROM named_credits.item_key
    WHERE event IN ('click', 'watch', 'purchase')
),
unnamed AS (
    SELECT participant, item_key, event, since_entry, event_day, watch_pct, revenue FROM responses WHERE shown_at IS NULL
),
-- Second choice: the latest impression of the same item. Of several at one moment, the top one counts.
showings AS (
    SELECT participant, item_key, since_entry AS shown_at, event_day AS shown_day, position, impression_id
    FROM shown
    SEMI JOIN unnamed ON shown.participant = unnamed.participant AND shown.item_key = unnamed.item_key
    QUALIFY row_number() OVER (
        PARTITION BY participant, item_key, since_entry ORDER BY position NULLS FIRST, impression_id NULLS FIRST
    ) = 1
),
latest AS (
    SELECT
        unnamed.*, shown_at, shown_day, position, impression_id,
        (shown_at < 0) = (since_entry < 0)
            AND since_entry - shown_at <= CASE WHEN event = 'purchase' THEN purchase_window_us ELSE click_window_us END
            AS in_time
    FROM unnamed
    ASOF LEFT JOIN showings
        ON unnamed.participant = showings.participant
        AND unnamed.item_key = showings.item_key
        AND unnamed.since_entry >= showings.shown_at
    CROSS JOIN definitions
)
SELECT
    participant, item_key, event, since_entry, event_day, watch_pct, revenue,
    CASE WHEN in_time THEN shown_at END AS shown_at,
    CASE WHEN in_time THEN shown_day END AS shown_day,
    CASE WHEN in_time THEN position END AS position,
    CASE WHEN in_time THEN impression_id END AS impression_id
FROM latest
UNION ALL
SELECT
    participant, shown_item, event, since_entry, event_day, watch_pct, revenue,
    shown_at, shown_day, shown_position, impression_id
FROM responses
WHERE shown_at IS NOT NULL
