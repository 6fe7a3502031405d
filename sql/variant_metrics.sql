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
    /*<metrics>*/ sum(impressions) / count(*) AS impressions_per_user /*</>*/
FROM user_facts
JOIN caps USING (experiment)
GROUP BY experiment, variant
