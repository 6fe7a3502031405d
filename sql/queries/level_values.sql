-- The commonest values of a column, with their rows.
SELECT CAST(/*<column>*/ position /*</>*/ AS VARCHAR), count(*)
FROM /*<rows>*/ events /*</>*/
WHERE /*<column>*/ position /*</>*/ IS NOT NULL AND /*<condition>*/ event = 'impression' /*</>*/
GROUP BY /*<column>*/ position /*</>*/
ORDER BY 2 DESC, 1
LIMIT /*<most>*/ 21 /*</>*/
