-- One row per experiment, reason for which users are excluded, and variant.
SELECT experiment, excluded, variant, count(*) FROM entries WHERE excluded IS NOT NULL GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
