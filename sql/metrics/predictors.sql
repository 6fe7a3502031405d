-- One row per participant: their facts, their fold, and what their past says of them.
-- A ratio's past is how far its numerator lay above the usual rate. An amount's is its root, which tames heavy tails.
-- Both count for more in a user who is followed for longer.
WITH usual AS (
    SELECT
        experiment
        {%- for numerator, denominator in pasts.ratios %},
        coalesce(CAST(sum({{ decimal(numerator) }}) AS DOUBLE) / nullif(CAST(sum({{ decimal(denominator) }}) AS DOUBLE), 0), 0) AS usual_{{ loop.index }}
        {%- endfor +%}
    FROM {{ user_facts }}
    GROUP BY experiment
),
users AS (
    SELECT *, CAST({{ follow_up }} AS DOUBLE) AS follow_up
    FROM {{ user_facts }}
    JOIN (SELECT participant, draw FROM {{ user_draws }}) AS drawn USING (participant)
    JOIN usual USING (experiment)
)
SELECT
    *,
    draw % {{ folds }} AS fold
    {%- for numerator, denominator in pasts.ratios %},
    ({{ numerator }} - usual_{{ loop.index }} * {{ denominator }}) * follow_up AS known_rate_{{ loop.index }}
    {%- endfor %}
    {%- for amount in pasts.amounts %},
    sign({{ amount }}) * sqrt(abs({{ amount }})) * follow_up AS known_amount_{{ loop.index }}
    {%- endfor +%}
FROM users
