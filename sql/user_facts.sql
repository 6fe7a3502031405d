-- One row per participant: their totals since entry and, named pre_, before it. Every metric is a ratio of two sums
-- of these. `followed_us` is how long the log goes on after their entry.
WITH since_entry AS (
    SELECT
        participant,
        /*<since_entry>*/ "all_events",
        "impressions",
        "clicks",
        "watches",
        "purchases",
        "measured_watches",
        "priced_purchases",
        "unpriced",
        "clicked",
        "long_ctr_clicks",
        "taken",
        "net_revenue",
        "attributed_revenue",
        "gross_revenue",
        "orders",
        "distinct_items",
        "returned_d1",
        "active_days",
        "returned_d7",
        "watched_pct",
        "viewings",
        "sessions",
        "organic_revenue",
        "daily_orders" /*</>*/
    FROM user_totals
    WHERE NOT pre
),
before_entry AS (
    SELECT
        participant,
        true AS has_history,
        /*<before_entry>*/ "all_events" AS "pre_all_events",
        "impressions" AS "pre_impressions",
        "clicks" AS "pre_clicks",
        "watches" AS "pre_watches",
        "purchases" AS "pre_purchases",
        "measured_watches" AS "pre_measured_watches",
        "priced_purchases" AS "pre_priced_purchases",
        "unpriced" AS "pre_unpriced",
        "clicked" AS "pre_clicked",
        "long_ctr_clicks" AS "pre_long_ctr_clicks",
        "taken" AS "pre_taken",
        "net_revenue" AS "pre_net_revenue",
        "attributed_revenue" AS "pre_attributed_revenue",
        "gross_revenue" AS "pre_gross_revenue",
        "orders" AS "pre_orders",
        "distinct_items" AS "pre_distinct_items",
        "returned_d1" AS "pre_returned_d1",
        "active_days" AS "pre_active_days",
        "returned_d7" AS "pre_returned_d7",
        "watched_pct" AS "pre_watched_pct",
        "viewings" AS "pre_viewings",
        "sessions" AS "pre_sessions",
        "organic_revenue" AS "pre_organic_revenue",
        "daily_orders" AS "pre_daily_orders" /*</>*/
    FROM user_totals
    WHERE pre
)
SELECT
    *,
    /*<entry_day>*/ CAST(entered_us // 86400000000 AS INTEGER) /*</>*/ AS entry_day,
    least(log_end_us, end_us) - entered_us AS followed_us
FROM participants
CROSS JOIN (SELECT max(log_end_us) AS log_end_us FROM settings) AS horizon
LEFT JOIN since_entry USING (participant)
LEFT JOIN before_entry USING (participant)
LEFT JOIN user_segments USING (participant)
ORDER BY participant
