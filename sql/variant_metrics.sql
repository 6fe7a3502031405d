-- One row per experiment and variant, with the plain value of every metric that is a ratio of two sums.
-- A metric that an experiment cannot give is null.
WITH caps AS (
    SELECT experiment /*<caps>*/ /*</>*/
    FROM user_facts
    GROUP BY experiment
)
SELECT
    experiment,
    variant,
    count(*) AS users,
    /*<metrics>*/ CASE WHEN sum(sum(impressions)) OVER (PARTITION BY experiment) > 0 AND sum(sum(clicks)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("clicked", 0)) AS DOUBLE) / nullif(CAST(sum(coalesce("impressions", 0)) AS DOUBLE), 0) END AS "ctr",
    CASE WHEN sum(sum(impressions)) OVER (PARTITION BY experiment) > 0 AND sum(sum(clicks)) OVER (PARTITION BY experiment) > 0 AND sum(sum(watches)) OVER (PARTITION BY experiment) > 0 AND sum(sum(measured_watches)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("long_ctr_clicks", 0)) AS DOUBLE) / nullif(CAST(sum(coalesce("impressions", 0)) AS DOUBLE), 0) END AS "long_ctr",
    CASE WHEN sum(sum(impressions)) OVER (PARTITION BY experiment) > 0 AND sum(sum(watches)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("taken", 0)) AS DOUBLE) / nullif(CAST(sum(coalesce("impressions", 0)) AS DOUBLE), 0) END AS "take_rate",
    CASE WHEN sum(sum(purchases)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(CASE WHEN "purchases" > 0 THEN 1 ELSE 0 END) AS DOUBLE) / nullif(CAST(sum(1) AS DOUBLE), 0) END AS "conversion",
    CASE WHEN sum(sum(purchases)) OVER (PARTITION BY experiment) > 0 AND sum(sum(priced_purchases)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("net_revenue", 0)) AS DOUBLE) / nullif(CAST(sum(1) AS DOUBLE), 0) END AS "revenue_per_user",
    CASE WHEN sum(sum(impressions)) OVER (PARTITION BY experiment) > 0 AND sum(sum(purchases)) OVER (PARTITION BY experiment) > 0 AND sum(sum(priced_purchases)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("attributed_revenue", 0)) AS DOUBLE) / nullif(CAST(sum(1) AS DOUBLE), 0) END AS "attributed_revenue_per_user",
    CASE WHEN sum(sum(purchases)) OVER (PARTITION BY experiment) > 0 AND sum(sum(priced_purchases)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("gross_revenue", 0)) AS DOUBLE) / nullif(CAST(sum(coalesce("orders", 0)) AS DOUBLE), 0) END AS "average_order_value",
    CASE WHEN sum(sum(purchases)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("distinct_items", 0)) AS DOUBLE) / nullif(CAST(sum(1) AS DOUBLE), 0) END AS "distinct_items_per_user",
    CAST(sum(CASE WHEN followed_us >= 172800000000 THEN CASE WHEN "returned_d1" > 0 THEN 1 ELSE 0 END END) AS DOUBLE) / nullif(CAST(sum(CASE WHEN followed_us >= 172800000000 THEN 1 END) AS DOUBLE), 0) AS "retention_d1",
    CAST(sum(CASE WHEN followed_us >= 691200000000 THEN CASE WHEN "returned_d7" > 0 THEN 1 ELSE 0 END END) AS DOUBLE) / nullif(CAST(sum(CASE WHEN followed_us >= 691200000000 THEN 1 END) AS DOUBLE), 0) AS "retention_d7",
    CASE WHEN sum(sum(watches)) OVER (PARTITION BY experiment) > 0 AND sum(sum(measured_watches)) OVER (PARTITION BY experiment) > 0
        THEN CAST(sum(coalesce("watched_pct", 0)) AS DOUBLE) / nullif(CAST(sum(coalesce("viewings", 0)) AS DOUBLE), 0) END AS "watch_pct",
    CAST(sum(coalesce("active_days", 0)) AS DOUBLE) / nullif(CAST(sum(1) AS DOUBLE), 0) AS "active_days",
    CAST(sum(coalesce("sessions", 0)) AS DOUBLE) / nullif(CAST(sum(1) AS DOUBLE), 0) AS "sessions_per_user" /*</>*/
FROM user_facts
JOIN caps USING (experiment)
GROUP BY experiment, variant
