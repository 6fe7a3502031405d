-- The commonest values of a column, with their rows.
SELECT CAST({{ column }} AS VARCHAR), count(*)
FROM {{ rows }}
WHERE {{ column }} IS NOT NULL AND {{ condition }}
GROUP BY {{ column }}
ORDER BY 2 DESC, 1
LIMIT {{ most }}
