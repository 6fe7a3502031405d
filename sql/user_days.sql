-- One row per participant, calendar day and day since entry: the daily counts and sums that metrics are made of.
-- Assignments, profiles and refunds are no sign that the user was there, except at entry or as their first assignment.
WITH from_shown AS (
    SELECT participant, event_day, event_age, CAST(count(*) AS INTEGER) AS impressions
    FROM shown
    GROUP BY participant, event_day, event_age
),
from_actions AS (
    SELECT
        participant, event_day, event_age,
        CAST(count(*) AS INTEGER) AS other_events,
        bool_or(
            event NOT IN ('assignment', 'profile', 'refund') OR since_entry = 0 OR (event = 'assignment' AND since_entry < 0)
        ) AS has_action,
        /*<actions>*/ CAST(count(CASE WHEN event = 'click' THEN 1 END) AS INTEGER) AS "clicks",
        CAST(count(CASE WHEN event = 'watch' THEN 1 END) AS INTEGER) AS "watches",
        CAST(count(CASE WHEN event = 'purchase' THEN 1 END) AS INTEGER) AS "purchases",
        CAST(count(CASE WHEN event = 'watch' AND watch_pct IS NOT NULL THEN 1 END) AS INTEGER) AS "measured_watches",
        CAST(count(CASE WHEN event = 'purchase' AND revenue IS NOT NULL THEN 1 END) AS INTEGER) AS "priced_purchases",
        CAST(count(CASE WHEN event IN ('purchase', 'refund') AND revenue IS NULL AND slot = 1 THEN 1 END) AS INTEGER) AS "unpriced",
        sum(CASE WHEN event IN ('purchase', 'refund') THEN CAST(CASE WHEN event = 'refund' THEN -revenue ELSE revenue END AS DECIMAL(38, 12)) END) AS "net_revenue",
        sum(CASE WHEN event = 'purchase' THEN CAST(revenue AS DECIMAL(38, 12)) END) AS "gross_revenue",
        CAST(count(DISTINCT CASE WHEN event = 'purchase' THEN order_id END) + count(CASE WHEN event = 'purchase' AND order_id IS NULL AND slot = 1 THEN 1 END) AS INTEGER) AS "daily_orders" /*</>*/
    FROM actions
    GROUP BY participant, event_day, event_age
),
from_outcomes AS (
    SELECT
        participant, event_day, event_age,
        /*<outcomes>*/ CAST(count(CASE WHEN shown_at IS NOT NULL AND clicked THEN 1 END) AS INTEGER) AS "clicked",
        CAST(count(CASE WHEN shown_at IS NOT NULL AND clicked AND watch_pct >= 50 THEN 1 END) AS INTEGER) AS "long_ctr_clicks",
        CAST(count(CASE WHEN shown_at IS NOT NULL AND watched THEN 1 END) AS INTEGER) AS "taken",
        sum(CASE WHEN shown_at IS NOT NULL AND purchased THEN CAST(revenue AS DECIMAL(38, 12)) END) AS "attributed_revenue",
        sum(CASE WHEN watch_pct IS NOT NULL THEN CAST(watch_pct AS DECIMAL(38, 12)) END) AS "watched_pct",
        CAST(count(CASE WHEN watch_pct IS NOT NULL THEN 1 END) AS INTEGER) AS "viewings",
        sum(CASE WHEN shown_at IS NULL AND purchased THEN CAST(revenue AS DECIMAL(38, 12)) END) AS "organic_revenue" /*</>*/
    FROM outcomes
    GROUP BY participant, event_day, event_age
),
-- Your own metrics may read any column of the log. Without them, these two steps read nothing.
from_events AS (
    SELECT
        participant, event_day, event_age /*<user_events>*/ /*</>*/
    FROM user_events
    WHERE /*<has_own_metrics>*/ false /*</>*/
    GROUP BY participant, event_day, event_age
),
from_impressions AS (
    SELECT
        participant, event_day, event_age /*<credited_impressions>*/ /*</>*/
    FROM credited_impressions
    GROUP BY participant, event_day, event_age
)
SELECT
    *,
    coalesce(impressions, 0) + coalesce(other_events, 0) AS all_events,
    impressions IS NOT NULL OR has_action AS is_active
FROM from_shown
FULL JOIN from_actions USING (participant, event_day, event_age)
LEFT JOIN from_outcomes USING (participant, event_day, event_age)
LEFT JOIN from_events USING (participant, event_day, event_age)
LEFT JOIN from_impressions USING (participant, event_day, event_age)
