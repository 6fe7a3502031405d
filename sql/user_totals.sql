-- One row per participant and period, before entry (`pre`) or since: the totals of their days, and what they bought.
WITH totals AS (
    SELECT
        participant,
        event_age < 0 AS pre,
        /*<totals>*/ sum(impressions) AS impressions /*</>*/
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
)
SELECT * FROM totals LEFT JOIN bought USING (participant, pre)
