-- One row per column that cleaning changes: whether all that changes is empty text.
SELECT place, max(cell) = ''
FROM (
    SELECT DISTINCT place, cell
    FROM (SELECT /*<columns>*/ user_id AS c0 /*</>*/ FROM /*<rows>*/ raw_events /*</>*/) AS cells
    UNPIVOT (cell FOR place IN (/*<places>*/ c0 /*</>*/))
    WHERE /*<test>*/ true /*</>*/
) AS suspects
WHERE cell IS DISTINCT FROM /*<cleaned>*/ trim(cell) /*</>*/
GROUP BY place
