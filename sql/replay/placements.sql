-- One row per impression: how many clicked and unclicked ones of its `{{ within }}` score lower, with ties as halves.
WITH counted AS (
    SELECT
        *,
        rank() OVER by_score - 1 AS lower,
        count(*) OVER by_score AS not_higher,
        sum(clicked) OVER by_score AS clicks_not_higher,
        sum(clicked) OVER (by_score RANGE CURRENT ROW) AS clicks_tied
    FROM {{ scored }}
    WINDOW by_score AS (PARTITION BY {{ within }} ORDER BY score)
)
SELECT
    * EXCLUDE (lower, not_higher, clicks_not_higher, clicks_tied),
    (lower + not_higher) / 2 AS below,
    clicks_not_higher - clicks_tied / 2 AS clicks_below
FROM counted
