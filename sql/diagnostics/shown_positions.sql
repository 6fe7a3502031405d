-- One row per arm and position, up to 50: the impressions since entry.
SELECT arm, position, count(*) FROM shown WHERE since_entry >= 0 AND position BETWEEN 0 AND 50 GROUP BY 1, 2
