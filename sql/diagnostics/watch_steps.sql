-- One row per variant: how often a value rises, stays and falls from one of a user's rows on an item to the next, and
-- its usual rise. `on_beat` counts the rises from the last multiple of `beat` below the new value.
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
    quantile_cont(CASE WHEN amount > earlier THEN amount - earlier END, 0.5) AS usual_rise,
    count(CASE WHEN earlier = {{ beat }} * (ceil(amount / {{ beat }}) - 1) THEN 1 END) AS on_beat
FROM steps
JOIN variants USING (user_key)
WHERE time_us > earlier_us
GROUP BY variant
