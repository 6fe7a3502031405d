-- One row per row read, with its text cleaned. The engine drops the join of an id that a query does not read, because
-- the grouping tells it that the key is unique.
SELECT
    keyed_rows.*
    {%- for name in context %}, contexts.{{ name | identifier }}{% endfor %}
    {%- for kind in keyed %}, {{ kind }}_id{% endfor +%}
FROM keyed_rows
JOIN contexts ON keyed_rows.context_key = contexts.context_key
{% for kind in keyed %}
LEFT JOIN (SELECT {{ kind }}_key, min(meant_{{ kind }}) AS {{ kind }}_id FROM {{ kind }}_spellings GROUP BY {{ kind }}_key) AS {{ kind }}_ids
    ON keyed_rows.{{ kind }}_key = {{ kind }}_ids.{{ kind }}_key
{% endfor %}
