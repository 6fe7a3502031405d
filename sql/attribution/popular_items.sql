-- One row per item that was shown since entry: 0 if it is in the most shown fifth, and else 1.
SELECT item_key, CASE WHEN 5 * (rank() OVER (ORDER BY times DESC) - 1) < count(*) OVER () THEN 0 ELSE 1 END AS item_level
FROM (SELECT item_key, count(*) AS times FROM shown WHERE since_entry >= 0 AND item_key IS NOT NULL GROUP BY 1) AS items
