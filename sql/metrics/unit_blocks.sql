-- One row per participant: their unit, its size, and the block of units that it is dealt into.
-- Designs whose units depend on each other have `special` blocks.
SELECT
    participant, arm, entry_phase, draw AS unit_key,
    {% if special %}
    min(coalesce(block, draw % {{ blocks }})) OVER (PARTITION BY arm, entry_phase, draw) AS block,
    {% else %}
    draw % {{ blocks }} AS block,
    {% endif %}
    {{ "count(*) OVER (PARTITION BY arm, entry_phase, draw)" if clustered else "1" }} AS unit_users
FROM user_draws
{% if special %}
LEFT JOIN ({{ special | join(" UNION ALL ") }}) AS special USING (participant)
{% endif %}
WHERE participant IN (SELECT participant FROM {{ users }})
