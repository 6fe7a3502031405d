-- One row per unit, the busiest first: its rows, those in its commonest variant, and its first and last minute.
SELECT unit, sum(n), max(n), min(first_tick), max(last_tick)
FROM (SELECT unit, sum(n) AS n, min(tick) AS first_tick, max(tick) AS last_tick FROM slot_marks GROUP BY unit, variant) AS own
GROUP BY unit
ORDER BY 2 DESC, 1
LIMIT 2000
