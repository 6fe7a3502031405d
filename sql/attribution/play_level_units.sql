-- One row per unit and level of a column of plays, in the form of level_units.sql.
WITH parts AS (
    {% for view in sums %}
    {{ "UNION ALL" if not loop.first else "" }}
    SELECT participant, {{ level }} AS level{% for name in names %}, {{ sums[view].get(name, "0") }} AS {{ name }}{% endfor +%}
    FROM {{ view }}
    WHERE event_age >= 0 AND coalesce(watch_pct, seconds) IS NOT NULL
    GROUP BY 1, 2
    {% endfor %}
)
SELECT arm, entry_phase, level, block, unit_users{% for name in names %}, coalesce(sum({{ name }}), 0) AS {{ name }}{% endfor +%}
FROM parts
JOIN unit_blocks USING (participant)
GROUP BY arm, entry_phase, level, block, unit_users, unit_key
