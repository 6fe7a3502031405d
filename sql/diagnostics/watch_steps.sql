-- One row per variant: how often a value rises, stays and falls from one of a user's rows on an item to the next.
WITH amounts AS (
    SELECT user_key, item_key, time_us, {{ value }} AS amount
    FROM facts
    WHERE {{ where }}
),
steps AS (
    SELECT user_key, time_us, amount, lag(time_us) OVER in_turn AS earlier_us, lag(amount) OVER in_turn AS earlier
    FROM amounts
    WHERE amount > 0
    WINDOW in_turn AS (PARTITION BY user_key, item_key ORDER BY time_us, amount)
),
variants AS (
    SELECT user_key, min(variant) AS variant FROM facts GROUP BY user_key
)
SELECT
    count(CASE WHEN amount > earlier THEN 1 END) AS rises,
    count(CASE WHEN amount = earlier THEN 1 END) AS ties,
    count(CASE WHEN amount < earlier THEN 1 END) AS falls,
    count(CASE WHEN amount > earlier AND time_us - earlier_us <= 60000000 THEN 1 END) AS soon
FROM steps
JOIN variants USING (user_key)
WHERE time_us > earlier_us
GROUP BY variant
