-- One row per arm: powers and products of units' residuals, each as a share of its metric's value.
-- `fits` has each arm's values and CUPED's slopes.
WITH fits AS (
    /*<fits>*/ SELECT 1 AS arm /*</>*/
),
units AS (
    /*<units>*/ SELECT arm AS variant, impressions AS v0 FROM user_facts /*</>*/
),
plain AS (
    SELECT arm, /*<plain>*/ v0 AS r0, 0 AS e0 /*</>*/ FROM units JOIN fits ON variant = arm
),
adjusted AS (
    SELECT *, /*<adjusted>*/ r0 - e0 AS a0 /*</>*/ FROM plain
)
SELECT arm, /*<sums>*/ sum(r0 * r0) /*</>*/ FROM adjusted GROUP BY arm
