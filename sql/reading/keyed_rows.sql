-- One row per row read, with keys in place of its ids and of its columns with few values.
SELECT
    source,
    context_key
    {%- for kind in keyed %}, {{ kind }}_key{% endfor %}
    {%- for name, cleaned in others.items() %},
    {{ cleaned }} AS {{ name | identifier }}
    {%- endfor +%}
FROM {{ rows }} AS loaded
{% for kind in keyed %}
JOIN {{ kind }}_spellings ON {{ kind }}_id IS NOT DISTINCT FROM spelled_{{ kind }}
{% endfor %}
JOIN (SELECT context_key, {{ spelled | join(", ") }} FROM contexts) AS known
    ON hash({{ context | map("identifier") | join(", ") }}) = hash({{ spelled | join(", ") }})
    {% for name in context if hashes_collide %}
    AND {{ name | identifier }} IS NOT DISTINCT FROM spelled_{{ loop.index }}
    {% endfor %}
