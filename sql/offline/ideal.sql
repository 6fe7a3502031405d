-- One row per list with a gain: how many relevant items it could have, and the DCG of the best possible list at each k.
-- Items of equal gain fill a stretch of positions, whose discounts are the difference of two running totals.
WITH grades AS (
    SELECT list_id, gain, count(*) AS items, count_if(is_relevant) AS relevant FROM gains GROUP BY list_id, gain
),
stretches AS (
    SELECT *, CAST(sum(items) OVER (PARTITION BY list_id ORDER BY gain DESC) AS BIGINT) AS last_position FROM grades
)
SELECT
    list_id,
    CAST(sum(relevant) AS BIGINT) AS relevant,
    {{ ideals }}
FROM stretches
JOIN discounts AS through ON through.place = least(last_position, {{ depth }})
JOIN discounts AS skipped ON skipped.place = least(last_position - items, {{ depth }})
GROUP BY list_id
