-- One row per item that was shown since entry: 0 if it is in the most shown fifth, and else 1.
WITH items AS (
    SELECT item_key, count(*) AS times FROM shown WHERE since_entry >= 0 AND item_key IS NOT NULL GROUP BY 1
),
levels AS (
    SELECT times, CASE WHEN 5 * (sum(alike) OVER (ORDER BY times DESC) - alike) < sum(alike) OVER () THEN 0 ELSE 1 END AS item_level
    FROM (SELECT times, count(*) AS alike FROM items GROUP BY times) AS counted
)
SELECT item_key, item_level FROM items JOIN levels USING (times)
