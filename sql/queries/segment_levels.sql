-- One row per arm and level of a column, for an experiment's first levels: its users, and those who had other values too.
SELECT arm, level, users, varying
FROM (
    SELECT experiment, arm, /*<level>*/ '' /*</>*/ AS level, count(*) AS users, count(CASE WHEN /*<varies>*/ false /*</>*/ THEN 1 END) AS varying
    FROM user_facts
    GROUP BY 1, 2, 3
) AS levels
QUALIFY dense_rank() OVER (PARTITION BY experiment ORDER BY level) <= /*<most>*/ 22 /*</>*/
