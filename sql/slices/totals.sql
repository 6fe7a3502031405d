-- One row per participant: their totals in a slice's days. It is the view `user_totals`, over fewer rows.
WITH
{% for view, rows in sources.items() %}
{{ view }} AS (SELECT * FROM {{ rows }} WHERE {{ (view in needed) | lower }}){{ "," if not loop.last else "" }}
{% endfor %}
SELECT participant{% for name in recounted %}, {{ name | identifier }}{% endfor +%}
FROM (
{{ user_totals }}
) AS recounted
