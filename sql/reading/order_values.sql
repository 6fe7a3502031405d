-- One row per column and value among the purchases, for the columns with few values.
WITH counted AS (
    SELECT place, cell, count(*) AS n
    FROM (SELECT {{ columns }} FROM order_rows WHERE event <> 'refund') AS cells
    UNPIVOT (cell FOR place IN ({{ places }}))
    WHERE length(cell) <= 60
    GROUP BY 1, 2
)
SELECT place, cell, n
FROM counted
WHERE place IN (SELECT place FROM counted GROUP BY place HAVING count(*) <= 200)
ORDER BY 1, 2
