-- One row per user with a gain: how many relevant items they have, and the DCG of the best possible list at each k.
-- Items of equal gain fill a stretch of positions, whose discounts are the difference of two running totals.
WITH grades AS (
    SELECT user_id, gain, count(*) AS items, count_if(is_relevant) AS relevant FROM gains GROUP BY user_id, gain
),
stretches AS (
    SELECT *, CAST(sum(items) OVER (PARTITION BY user_id ORDER BY gain DESC) AS BIGINT) AS last_position FROM grades
)
SELECT
    user_id,
    CAST(sum(relevant) AS BIGINT) AS relevant,
    {{ ideals }}
FROM stretches
JOIN discounts AS through ON through.place = least(last_position, {{ depth }})
JOIN discounts AS skipped ON skipped.place = least(last_position - items, {{ depth }})
GROUP BY user_id
