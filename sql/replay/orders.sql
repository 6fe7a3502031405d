-- One row, from a sample of the requests: how many there are and have several items, how many of those have two items
-- in one place, and how many neighbours there are whose scores differ, and are in the order of their scores.
WITH placed AS (
    SELECT
        request, place, item_hash, {{ score }} AS score,
        lag(place) OVER in_order = place AND lag(item_hash) OVER in_order <> item_hash AS shares_place,
        lag({{ score }}) OVER in_order AS score_above
    FROM {{ rows }}
    WHERE place IS NOT NULL AND request % {{ one_in }} = 0
    WINDOW in_order AS (PARTITION BY request ORDER BY place, item_hash)
),
requests AS (
    SELECT
        count(*) AS items,
        bool_or(shares_place) AS is_crowded,
        count(CASE WHEN score_above <> score THEN 1 END) AS steps,
        count(CASE WHEN score_above > score THEN 1 END) AS steps_down
    FROM placed
    GROUP BY request
)
SELECT
    count(*), count(CASE WHEN items > 1 THEN 1 END), count(CASE WHEN is_crowded THEN 1 END),
    coalesce(sum(steps), 0), coalesce(sum(steps_down), 0)
FROM requests
