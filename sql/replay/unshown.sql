-- One row: of the items that a candidate would put in the logged lists, how many there are, and how many were never shown.
-- `list_key` is a request or, for a candidate that ranks for users, a user.
WITH lengths AS (
    SELECT list_key, max(items) AS items
    FROM (SELECT {{ key }} AS list_key, count(*) AS items FROM {{ ranked }} GROUP BY list_key, request)
    GROUP BY list_key
),
top AS (
    SELECT list_key, item_hash
    FROM {{ candidate }}
    JOIN lengths USING (list_key)
    QUALIFY row_number() OVER (PARTITION BY list_key ORDER BY merit DESC, item_hash) <= items
)
SELECT
    (SELECT count(*) FROM top),
    (SELECT count(*) FROM top ANTI JOIN (SELECT {{ key }} AS list_key, item_hash FROM {{ ranked }}) USING (list_key, item_hash))
