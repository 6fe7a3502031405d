-- One row, from a sample of the requests: how many are lists, how well their order follows their scores, and how whole
-- they are. A `slot` counts only the places that some request fills, since others may be kept for adverts.
WITH sampled AS (
    SELECT request, place, item_hash, {{ score }} AS score, dense_rank() OVER (ORDER BY place) AS slot
    FROM {{ rows }}
    WHERE place IS NOT NULL AND request % {{ one_in }} = 0
),
placed AS (
    SELECT
        *,
        lag(place) OVER in_order = place AND lag(item_hash) OVER in_order <> item_hash AS shares_place,
        lag(score) OVER in_order AS score_above,
        CASE WHEN min(score) OVER () > 0 THEN ln(score_above) - ln(score) ELSE score_above - score END AS gap
    FROM sampled
    WINDOW in_order AS (PARTITION BY request ORDER BY place, item_hash)
),
requests AS (
    SELECT
        count(*) AS items,
        coalesce(bool_or(shares_place), false) AS is_crowded,
        count(CASE WHEN score_above <> score THEN 1 END) AS steps,
        count(CASE WHEN score_above > score THEN 1 END) AS steps_down,
        min(CASE WHEN slot = 2 THEN abs(gap) END) AS first_gap,
        greatest(max(slot) - min(slot) - 1, 0) AS inner_slots,
        greatest(count(DISTINCT slot) - 2, 0) AS inner_filled
    FROM placed
    GROUP BY request
)
SELECT
    coalesce(avg(CAST(items > 1 AS INTEGER)), 0) AS are_lists,
    coalesce(avg(CAST(is_crowded AS INTEGER)) FILTER (items > 1), 0) AS are_crowded,
    coalesce(sum(steps_down) / nullif(sum(steps), 0), 0) AS follow_scores,
    coalesce(quantile_disc(first_gap, 0.05) / nullif(median(first_gap), 0), 0) AS least_gap,
    coalesce(sum(inner_filled) / nullif(sum(inner_slots), 0), 1) AS filled
FROM requests
