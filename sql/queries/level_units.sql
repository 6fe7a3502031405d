-- One row per unit and level of a column: what its impressions with that level come to.
WITH amounts AS (
    SELECT participant, /*<level>*/ position /*</>*/ AS level, /*<shown>*/ count(*) AS f0 /*</>*/
    FROM shown /*<items>*/ /*</>*/
    WHERE since_entry >= 0
    GROUP BY 1, 2
    UNION ALL
    SELECT participant, /*<level>*/ position /*</>*/, /*<outcomes>*/ 0 /*</>*/
    FROM /*<earning>*/ outcomes /*</>*/ /*<items>*/ /*</>*/
    WHERE shown_at >= 0
    GROUP BY 1, 2
    UNION ALL
    SELECT participant, /*<own_level>*/ position /*</>*/, /*<credited_impressions>*/ 0 /*</>*/
    FROM credited_impressions /*<items>*/ /*</>*/
    WHERE since_entry >= 0
    GROUP BY 1, 2
)
SELECT arm, entry_phase, level, min(block) AS block, min(unit_users) AS unit_users, /*<sums>*/ sum(f0) AS f0 /*</>*/
FROM amounts
JOIN unit_blocks USING (participant)
GROUP BY arm, entry_phase, level, unit_key
