-- One row per participant: for each metric, the outcome that the other folds' users lead one to expect of them.
-- `fits` has the weights for each arm and fold. Whole numbers keep later sums the same in any order of rows.
WITH fits AS (
    {{ fits }}
),
known AS (
    SELECT
        participant, arm, fold
        {%- for sql in predictors %},
        CAST({{ sql }} AS DOUBLE) AS z{{ loop.index }}
        {%- endfor +%}
    FROM cuped_predictors
)
SELECT
    participant
    {%- for column in columns %}{% set first = loop.index0 * (predictors | length + 1) %},
    coalesce(round(w{{ first }}{% for _ in predictors %} + w{{ first + loop.index }} * z{{ loop.index }}{% endfor %}), 0) AS {{ column }}
    {%- endfor +%}
FROM known
LEFT JOIN fits USING (arm, fold)
