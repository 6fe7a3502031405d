-- One row per source: its different rows, and those that repeat a user with other values.
SELECT source, count(*), count(CASE WHEN is_repeat THEN 1 END)
FROM (
    SELECT min(source) AS source, bool_and(coalesce(problem = 'duplicate', false)) AS is_repeat
    FROM log_rows
    GROUP BY {{ columns }}
) AS different
GROUP BY source
ORDER BY source
