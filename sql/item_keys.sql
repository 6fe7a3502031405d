-- One row per item in the log. `item_key` is a whole number that sorts as its id does.
SELECT CAST(row_number() OVER (ORDER BY item_id) AS INTEGER) AS item_key, item_id
FROM events
WHERE item_id IS NOT NULL
GROUP BY item_id
