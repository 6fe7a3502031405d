-- One row per arm: powers and products of units' residuals, each as a share of its metric's value.
-- `fits` has each arm's values and CUPED's slopes.
WITH fits AS (
    {{ fits }}
),
units AS (
    {{ units }}
),
plain AS (
    SELECT arm, {{ plain }} FROM units JOIN fits ON variant = arm
),
adjusted AS (
    SELECT *, {{ adjusted }} FROM plain
)
SELECT arm, {{ sums }} FROM adjusted GROUP BY arm
