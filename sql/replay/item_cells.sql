-- One row per group of users, often shown item, ranker and place. The baseline is ranker 0.
WITH placed AS (
    SELECT * FROM ranker_impressions WHERE arm IN ({{ baseline }}, {{ other }}) AND place IS NOT NULL AND NOT is_random
),
common AS (
    SELECT item_hash, row_number() OVER (ORDER BY count(*) DESC, item_hash) - 1 AS item
    FROM placed
    GROUP BY item_hash
    HAVING min(arm) < max(arm)
    QUALIFY item < {{ items }}
)
SELECT
    unit_group, item, CAST(arm <> {{ baseline }} AS INTEGER) AS ranker, place,
    count(*) AS impressions, sum(reward_ctr) AS clicks
FROM placed
JOIN common USING (item_hash)
GROUP BY ALL
ORDER BY ALL
