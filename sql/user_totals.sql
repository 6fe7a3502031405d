-- One row per participant and period, before entry (`pre`) or since: the totals of their days, orders and sessions.
WITH totals AS (
    SELECT
        participant,
        event_age < 0 AS pre,
        /*<totals>*/ CAST(sum(all_events) AS BIGINT) AS "all_events",
        CAST(sum("impressions") AS BIGINT) AS "impressions",
        CAST(sum("clicks") AS BIGINT) AS "clicks",
        CAST(sum("watches") AS BIGINT) AS "watches",
        CAST(sum("purchases") AS BIGINT) AS "purchases",
        CAST(sum("measured_watches") AS BIGINT) AS "measured_watches",
        CAST(sum("priced_purchases") AS BIGINT) AS "priced_purchases",
        CAST(sum("unpriced") AS BIGINT) AS "unpriced",
        CAST(sum("clicked") AS BIGINT) AS "clicked",
        CAST(sum("long_ctr_clicks") AS BIGINT) AS "long_ctr_clicks",
        CAST(sum("taken") AS BIGINT) AS "taken",
        CAST(sum("net_revenue") AS DOUBLE) AS "net_revenue",
        CAST(sum("attributed_revenue") AS DOUBLE) AS "attributed_revenue",
        CAST(sum("gross_revenue") AS DOUBLE) AS "gross_revenue",
        CAST(count(CASE WHEN is_active AND event_age = 1 THEN 1 END) AS BIGINT) AS "returned_d1",
        CAST(count(DISTINCT CASE WHEN is_active THEN event_day END) AS BIGINT) AS "active_days",
        CAST(count(CASE WHEN is_active AND event_age = 7 THEN 1 END) AS BIGINT) AS "returned_d7",
        CAST(sum("watched_pct") AS DOUBLE) AS "watched_pct",
        CAST(sum("viewings") AS BIGINT) AS "viewings",
        CAST(sum("organic_revenue") AS DOUBLE) AS "organic_revenue",
        CAST(sum("daily_orders") AS BIGINT) AS "daily_orders" /*</>*/
    FROM user_days
    GROUP BY 1, 2
),
-- Only orders with an amount count. With no order_id, each row read is an order.
bought AS (
    SELECT
        participant,
        event_age < 0 AS pre,
        count(DISTINCT item_key) AS distinct_items,
        count(DISTINCT CASE WHEN revenue IS NOT NULL THEN order_id END)
            + count(CASE WHEN revenue IS NOT NULL AND order_id IS NULL AND slot = 1 THEN 1 END) AS orders
    FROM actions
    WHERE event = 'purchase'
    GROUP BY 1, 2
),
visited AS (
    SELECT participant, pre, count(*) AS sessions FROM sessions GROUP BY 1, 2
),
from_marks AS (
    SELECT participant, pre /*<marked_events>*/ /*</>*/ FROM marked_events GROUP BY 1, 2
)
SELECT *
FROM totals
LEFT JOIN bought USING (participant, pre)
LEFT JOIN visited USING (participant, pre)
LEFT JOIN from_marks USING (participant, pre)
