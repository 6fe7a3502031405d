-- One row per group of users and cell of impressions that are alike in place, in score, and in their request's mean score.
-- Scores are first put on a normal scale by their ranks (with Tukey's lambda), so that their own scale does not matter.
WITH ranked AS (
    SELECT
        request, unit_group, place, reward_ctr,
        (rank() OVER (ORDER BY {{ score }}) - 0.5) / count(*) OVER () AS below
    FROM {{ rows }}
    WHERE place IS NOT NULL AND {{ score }} IS NOT NULL
),
scaled AS (
    SELECT *, CAST(4910 * (pow(below, 0.14) - pow(1 - below, 0.14)) AS INTEGER) AS thousandths FROM ranked
),
requests AS (
    SELECT request, count(*) AS items, CAST(sum(thousandths) / count(*) AS INTEGER) AS usual FROM scaled GROUP BY request
)
SELECT
    unit_group,
    place,
    CAST(greatest(least(thousandths, 2500), -2500) / 200 AS INTEGER) AS score_band,
    CAST(usual / 333 AS INTEGER) AS usual_band,
    CAST(2 * log2(items) AS INTEGER) AS length_band,
    count(*) AS impressions,
    sum(reward_ctr) AS clicks,
    sum(thousandths) / 1000 AS scores,
    sum(usual) / 1000 AS usuals
FROM scaled
JOIN requests USING (request)
GROUP BY ALL
ORDER BY ALL
