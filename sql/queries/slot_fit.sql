-- One row per length of slot, where 0 stands for a unit's whole time: the share of rows that have their slot's commonest
-- variant, and the share that lie in their unit's fullest slot.
WITH marks AS (
    SELECT unit, variant, (time_us + /*<shift>*/ 0 /*</>*/) // 300000000 AS tick, count(*) AS n
    FROM (SELECT /*<unit>*/ unit /*</>*/ AS unit, variant, time_us FROM unfolded_rows WHERE problem IS NULL) AS usable
    WHERE unit IS NOT NULL AND variant IS NOT NULL AND time_us IS NOT NULL
    GROUP BY 1, 2, 3
),
by_variant AS (
    SELECT minutes, unit, coalesce(tick // nullif(minutes // 5, 0), 0) AS cell, variant, sum(n) AS n
    FROM marks
    CROSS JOIN (/*<lengths>*/ SELECT 60 AS minutes /*</>*/) AS lengths
    GROUP BY 1, 2, 3, 4
),
by_slot AS (
    SELECT minutes, unit, sum(n) AS n, max(n) AS agreeing FROM by_variant GROUP BY minutes, unit, cell
),
by_unit AS (
    SELECT minutes, sum(n) AS n, sum(agreeing) AS agreeing, max(n) AS largest FROM by_slot GROUP BY minutes, unit
)
SELECT minutes, sum(agreeing) / sum(n), sum(largest) / sum(n) FROM by_unit GROUP BY minutes ORDER BY minutes
