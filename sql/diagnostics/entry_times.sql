-- One row per experiment, stretch of time and variant: the users who were enrolled in it.
SELECT experiment, {{ stretch }}, variant, count(*)
FROM entries
WHERE standing IN ('included', 'untriggered') AND {{ experiments }}
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3
