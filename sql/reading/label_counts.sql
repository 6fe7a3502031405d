-- One row per event, experiment and variant: its rows, and how many of them fill each of some columns.
WITH counts AS (
    SELECT context_key, count(*) AS row_count{% for column in counted %}, count({{ column }}) AS filled_{{ loop.index }}{% endfor +%}
    FROM keyed_rows
    GROUP BY context_key
),
labelled AS (
    SELECT {{ labels[0] }} AS event, {{ labels[1] }} AS experiment, {{ labels[2] }} AS variant, counts.*
    FROM counts
    JOIN contexts ON counts.context_key = contexts.context_key
)
SELECT event, experiment, variant, sum(row_count){% for column in counted %}, sum(filled_{{ loop.index }}){% endfor +%}
FROM labelled
GROUP BY 1, 2, 3
