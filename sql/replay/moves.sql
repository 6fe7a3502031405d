-- One row per group of users, logged place and new place: the rewards that a candidate moves from the one to the other.
-- It fills the places of a request with the items that were shown, by their `merit`. Items that tie share their places,
-- and those that it does not rank come last, in their logged order.
WITH placed AS (
    SELECT *, coalesce(merit, -1e300 * (place + 1)) AS standing FROM {{ ranked }} WHERE place IS NOT NULL
),
lists AS (
    SELECT request, list_sort(list(place)) AS places, list(standing) AS standings
    FROM placed
    SEMI JOIN ranker_earners USING (request)
    GROUP BY request
    HAVING count(merit) > 0
),
counted AS (
    SELECT
        *,
        len(list_filter(standings, lambda other: other > standing)) AS above,
        len(list_filter(standings, lambda other: other = standing)) AS tied
    FROM (SELECT * FROM placed WHERE earning IS NOT NULL) AS earners
    JOIN lists USING (request)
),
moved AS (
    SELECT * EXCLUDE (places, standings), unnest(places[above + 1 : above + tied]) AS new_place FROM counted
)
SELECT unit_group, place, new_place{% for name, sql in sums.items() %}, {{ sql }} AS {{ name }}{% endfor +%}
FROM moved
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3
