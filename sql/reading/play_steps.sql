-- One row per variant and logged event, for a sample of users: how a watch's value follows the one before on its item.
-- `Steps` and `Beat` in abkit/schema/playback.py name the columns. Times are in seconds.
WITH sampled AS (
    SELECT user_key, item_key, time_us, event, event_name, variant, {{ amount }} AS amount, {{ play_id }} AS play_mark
    FROM numbered_rows
    WHERE problem IS NULL AND event IN ('watch', 'assignment') AND user_key % {{ stride }} = 0
),
variants AS (
    SELECT user_key, coalesce(min(variant), '') AS first_variant FROM sampled GROUP BY user_key
),
ordered AS (
    SELECT
        user_key, event_name, amount,
        lag(amount) OVER in_turn AS earlier,
        (time_us - lag(time_us) OVER in_turn) / 1e6 AS gap,
        coalesce((lead(time_us) OVER in_turn) - time_us <= {{ silence }} * 1e6, false) AS goes_on,
        amount - lag(amount) OVER (PARTITION BY user_key ORDER BY time_us, amount) AS rise_on_any_item,
        coalesce(event_name <> lag(event_name) OVER in_turn, false) AS has_new_name,
        coalesce(play_mark <> lag(play_mark) OVER in_turn, false) AS has_new_id
    FROM sampled
    WHERE event = 'watch' AND amount IS NOT NULL
    WINDOW in_turn AS (PARTITION BY user_key, item_key ORDER BY time_us, amount, play_mark, event_name)
),
steps AS (
    SELECT
        *,
        amount - earlier AS rise,
        coalesce(earlier > 0 AND gap <= {{ silence }} AND (gap > 0 OR amount > earlier), false) AS is_step,
        abs(amount - earlier - gap) <= greatest(gap / 4, 1) AS rise_is_gap,
        abs(amount - gap) <= greatest(gap / 4, 1) OR abs(earlier - gap) <= 1 AND amount <= earlier AS value_is_gap
    FROM ordered
    JOIN variants USING (user_key)
),
beats AS (
    SELECT
        first_variant,
        count(CASE WHEN is_step AND rise > 0 THEN 1 END) AS all_rises,
        quantile_cont(CASE WHEN is_step AND rise > 0 THEN rise END, 0.5) AS usual_rise,
        quantile_cont(CASE WHEN is_step AND rise > 0 THEN rise END, 0.75) AS large_rise,
        quantile_cont(CASE WHEN earlier IS NULL THEN amount END, 0.9) AS large_first,
        quantile_cont(CASE WHEN earlier IS NULL AND goes_on THEN amount END, 0.1) AS small_opening,
        quantile_cont(CASE WHEN earlier IS NULL AND goes_on THEN amount END, 0.99) AS large_opening,
        quantile_cont(CASE WHEN is_step THEN amount END, 0.5) AS usual_value
    FROM steps
    GROUP BY first_variant
),
judged AS (
    SELECT
        *,
        is_step AND rise > 0 AND (rise_is_gap AND NOT value_is_gap OR all_rises >= 20 AND abs(rise / usual_rise - 1) < 0.02)
            AS is_grown,
        is_step AND gap > 0 AND value_is_gap AND NOT (rise > 0 AND rise_is_gap) AS is_stepped,
        is_step AND rise > earlier / 10 AND amount > 1.5 * greatest(gap, usual_value) + 1 AS is_overfull
    FROM steps
    JOIN beats USING (first_variant)
)
SELECT
    first_variant, event_name, min(usual_rise), min(large_rise), min(large_first), min(small_opening), min(large_opening),
    count(*),
    sum(amount),
    count(CASE WHEN gap = 0 AND rise = 0 AND amount > 0 AND NOT has_new_id THEN 1 END),
    count(CASE WHEN is_step AND rise > 0 THEN 1 END),
    count(CASE WHEN is_step AND rise = 0 THEN 1 END),
    count(CASE WHEN is_step AND rise < 0 THEN 1 END),
    count(CASE WHEN is_grown THEN 1 END),
    count(CASE WHEN is_stepped THEN 1 END),
    count(CASE WHEN is_stepped AND abs(rise) < amount / 10 THEN 1 END),
    count(CASE WHEN earlier IS NULL AND amount > 3 * usual_rise THEN 1 END),
    count(CASE WHEN earlier IS NULL AND amount > 3 * usual_rise AND rise_on_any_item > 0 AND rise_on_any_item <= 1.5 * usual_rise THEN 1 END),
    count(CASE WHEN is_overfull THEN 1 END),
    coalesce(sum(CASE WHEN is_overfull THEN amount END), 0),
    count(CASE WHEN rise = 0 AND amount > 0 AND gap < amount / 2 AND has_new_name THEN 1 END),
    count(CASE WHEN is_step AND rise > 0 AND rise <= 2 * gap + 1 THEN 1 END),
    count(CASE WHEN (is_grown OR is_stepped) AND has_new_id THEN 1 END),
    coalesce(sum(CASE WHEN is_step AND rise >= 0 AND NOT has_new_id THEN earlier END), 0)
FROM judged
GROUP BY first_variant, event_name
