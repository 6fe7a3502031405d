-- One row per clicked impression in a request of several items: where a model's scores put it, as in offline/hits.sql.
WITH lists AS (
    SELECT
        request, count(*) AS length, sum(clicked) AS relevant, list(score) AS scores,
        list(score) FILTER (clicked = 1) AS clicked_scores
    FROM {{ scored }}
    SEMI JOIN ranker_earners USING (request)
    GROUP BY request
    HAVING count(*) > 1
)
SELECT
    request, unit_group, length, relevant, 1.0::DOUBLE AS gain, true AS is_relevant,
    len(list_filter(scores, lambda other: other > score)) AS above,
    len(list_filter(scores, lambda other: other = score)) AS tied,
    len(list_filter(clicked_scores, lambda other: other > score)) AS hits_above,
    len(list_filter(clicked_scores, lambda other: other = score)) AS hits_tied
FROM (SELECT * FROM {{ scored }} WHERE clicked = 1) AS clicks
JOIN lists USING (request)
