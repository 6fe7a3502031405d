-- One row: the moment at which most of the moves that are not yet explained may have happened, and how many those are.
-- A user moved after their last row in one variant, and no later than their first in the next.
WITH moves AS (
    SELECT last_us, next_us FROM stays WHERE last_us < next_us AND NOT {{ explained }}
),
steps AS (
    SELECT at_us, sum(step) AS step
    FROM (SELECT last_us AS at_us, 1 AS step FROM moves UNION ALL SELECT next_us, -1 FROM moves) AS ends
    GROUP BY at_us
)
SELECT at_us, lead(at_us) OVER (ORDER BY at_us), sum(step) OVER (ORDER BY at_us) AS moves
FROM steps
ORDER BY moves DESC, at_us
LIMIT 1
