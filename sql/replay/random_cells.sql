-- One row per group of users, place and length of list, among the impressions that were put in a random order.
WITH shuffled AS (
    SELECT unit_group, place, reward_ctr, count(*) OVER (PARTITION BY request) AS items
    FROM ranker_impressions
    WHERE is_random AND place IS NOT NULL
)
SELECT
    unit_group, place, CAST(CASE WHEN items <= 10 THEN items ELSE 10 * log10(items) END AS INTEGER) AS length_band,
    count(*) AS impressions, sum(reward_ctr) AS clicks
FROM shuffled
GROUP BY ALL
ORDER BY ALL
