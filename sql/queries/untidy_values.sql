-- One row for each of the first few values of a column that cleaning changes, with what it becomes.
SELECT DISTINCT /*<column>*/ user_id /*</>*/ AS spelled, /*<cleaned>*/ trim(user_id) /*</>*/ AS cleaned
FROM (SELECT * FROM /*<rows>*/ raw_events /*</>*/ WHERE /*<test>*/ true /*</>*/) AS suspects
WHERE /*<column>*/ user_id /*</>*/ IS DISTINCT FROM /*<cleaned>*/ trim(user_id) /*</>*/
LIMIT /*<most>*/ 11 /*</>*/
