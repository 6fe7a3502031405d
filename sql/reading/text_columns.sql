-- One row per column that has a thousand words among the first rows' cells.
SELECT place
FROM (
    SELECT place, cell, count(*) AS n
    FROM (SELECT {{ columns }} FROM {{ rows }} LIMIT 1500) AS cells
    UNPIVOT (cell FOR place IN ({{ places }}))
    WHERE {{ words }}
    GROUP BY 1, 2
) AS words
WHERE {{ no_number }}
GROUP BY place
HAVING sum(n) >= 1000
