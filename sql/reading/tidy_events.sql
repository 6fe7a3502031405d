-- One row per row read, with its text cleaned. An inner join on dense keys costs next to nothing, so a missing id has the key 0.
SELECT
    source,
    keyed_rows.context_key
    {%- for name in others %}, keyed_rows.{{ name | identifier }}{% endfor %}
    {%- for name in context %}, contexts.{{ name | identifier }}{% endfor %}
    {%- for kind in keyed %}, nullif(keyed_rows.{{ kind }}_key, 0) AS {{ kind }}_key, {{ kind }}_id{% endfor +%}
FROM keyed_rows
JOIN contexts ON keyed_rows.context_key = contexts.context_key
{% for kind in keyed %}
JOIN {{ kind }}_ids ON keyed_rows.{{ kind }}_key = {{ kind }}_ids.{{ kind }}_key
{% endfor %}
