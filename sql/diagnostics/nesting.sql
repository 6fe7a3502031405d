-- One row per experiment and column: its values, the users with just one of them, those users who are not in their
-- value's commonest variant, the users with any value, and the variants that have values of their own.
WITH per_user AS (
    SELECT place, participant, arm, min(cell) AS cell, min(cell) = max(cell) AS constant
    FROM (SELECT participant, arm, {{ columns }} FROM {{ rows }}) AS cells
    UNPIVOT (cell FOR place IN ({{ places }}))
    GROUP BY 1, 2, 3
),
per_arm AS (
    SELECT place, arm, CASE WHEN constant THEN cell END AS cell, count(*) AS users FROM per_user GROUP BY 1, 2, 3
),
per_value AS (
    SELECT experiment, place, cell, sum(users) AS users, max(users) AS together, max_by(arm, users) AS own_arm
    FROM per_arm
    JOIN arms USING (arm)
    GROUP BY 1, 2, 3
)
SELECT
    experiment, place, count(cell),
    coalesce(sum(CASE WHEN cell IS NOT NULL THEN users END), 0),
    coalesce(sum(CASE WHEN cell IS NOT NULL THEN users - together END), 0),
    sum(users),
    count(DISTINCT CASE WHEN cell IS NOT NULL THEN own_arm END)
FROM per_value
GROUP BY 1, 2
