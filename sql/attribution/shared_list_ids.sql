-- One row if any impression_id covers several positions, and so names a list.
SELECT 1
FROM shown
WHERE since_entry >= 0 AND impression_id IS NOT NULL
GROUP BY participant, impression_id
HAVING min(position) < max(position)
LIMIT 1
