-- One row per impression, with all its columns and what it earned. It is empty unless one of your metrics is per
-- impression. Of impressions that are alike in item, time, position and id, one takes the credit.
WITH impressions AS (
    SELECT
        user_events.*,
        item_key,
        row_number() OVER (
            PARTITION BY participant, item_key, since_entry, position, impression_id ORDER BY /*<tie_break>*/ slot /*</>*/
        ) = 1 AS takes_credit
    FROM user_events
    LEFT JOIN item_keys USING (item_id)
    WHERE event = 'impression' AND /*<wanted>*/ false /*</>*/
)
SELECT
    impressions.*,
    coalesce(outcomes.clicked, false) AS credited_click,
    coalesce(outcomes.watched, false) OR outcomes.watch_pct IS NOT NULL AS credited_watch,
    coalesce(outcomes.purchased, false) AS credited_purchase,
    outcomes.watch_pct AS credited_watch_pct,
    CAST(outcomes.revenue AS DOUBLE) AS credited_revenue
FROM impressions
LEFT JOIN outcomes
    ON impressions.participant = outcomes.participant
    AND CASE WHEN impressions.takes_credit THEN impressions.since_entry END = outcomes.shown_at
    AND impressions.item_key IS NOT DISTINCT FROM outcomes.item_key
    AND impressions.position IS NOT DISTINCT FROM outcomes.position
    AND impressions.impression_id IS NOT DISTINCT FROM outcomes.impression_id
