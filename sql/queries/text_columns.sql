-- One row per column that has a thousand words among the first rows' cells.
SELECT place
FROM (
    SELECT place, cell, count(*) AS n
    FROM (SELECT /*<columns>*/ user_id AS c0 /*</>*/ FROM /*<rows>*/ raw_events /*</>*/ LIMIT 1500) AS cells
    UNPIVOT (cell FOR place IN (/*<places>*/ c0 /*</>*/))
    WHERE /*<words>*/ true /*</>*/
    GROUP BY 1, 2
) AS words
WHERE /*<no_number>*/ true /*</>*/
GROUP BY place
HAVING sum(n) >= 1000
