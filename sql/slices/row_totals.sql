-- One row per participant and level of their impressions or items{{ ", and day" if by_day else "" }}: the facts of the rows in it.
{% set keys = "participant, row_level" ~ (", event_day" if by_day else "") %}
WITH
{% if of_items %}
items AS (
    SELECT item_key AS chosen_item{% for name, sql in of_items.items() %}, {{ sql }} AS {{ name }}{% endfor +%}
    FROM slice_items
),
{% endif %}
parts AS (
    {% for view, rows in sources.items() %}
    {{ "UNION ALL" if not loop.first else "" }}
    SELECT
        {{ keys }}
        {%- for fact in facts %},
        CAST({{ (fact.sql or "count(*)") if fact.over == view else "NULL" }} AS {{ "BIGINT" if fact.whole else "DOUBLE" }}) AS {{ fact.name | identifier }}
        {%- endfor +%}
    FROM (
        SELECT *, {{ level }} AS row_level
        FROM {{ rows }}
        {% if of_items %}
        LEFT JOIN items ON item_key = chosen_item
        {% endif %}
        WHERE {{ where }}
    ) AS chosen
    GROUP BY {{ keys }}
    {% endfor %}
)
SELECT {{ keys }}{% for fact in facts %}, max({{ fact.name | identifier }}) AS {{ fact.name | identifier }}{% endfor +%}
FROM parts
SEMI JOIN slice_users USING (participant)
GROUP BY {{ keys }}
