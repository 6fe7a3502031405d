-- One row per unit and level of a column: what its impressions with that level come to.
-- An outcome has the level of its impression, so `from_shown` has a row wherever the others do.
{% macro amounts(view) %}
    {%- for name, sql in sums[view].items() %}, {{ sql }} AS {{ name }}{% endfor %}
{% endmacro %}
WITH from_shown AS (
    SELECT participant, {{ level }} AS level{{ amounts("shown") }}
    FROM shown {{ items }}
    WHERE since_entry >= 0
    GROUP BY 1, 2
),
from_outcomes AS (
    SELECT participant, {{ level }} AS level{{ amounts("outcomes") }}
    FROM {{ earning }} {{ items }}
    WHERE shown_at >= 0
    GROUP BY 1, 2
),
from_custom_metrics AS (
    SELECT participant, {{ computed_level }} AS level{{ amounts("credited_impressions") }}
    FROM credited_impressions {{ items }}
    WHERE since_entry >= 0
    GROUP BY 1, 2
)
SELECT
    arm, entry_phase, level, block, unit_users
    {%- for name in names %}, coalesce({{ "sum(%s)" % name if clustered else name }}, 0) AS {{ name }}{% endfor +%}
FROM from_shown
LEFT JOIN from_outcomes USING (participant, level)
LEFT JOIN from_custom_metrics USING (participant, level)
JOIN unit_blocks USING (participant)
{% if clustered %}
GROUP BY arm, entry_phase, level, block, unit_users, unit_key
{% endif %}
