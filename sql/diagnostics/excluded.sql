-- One row per experiment and reason for which users are excluded.
SELECT experiment, excluded, count(*) FROM entries WHERE excluded IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2
