-- One row per experiment and user whom [doubts] drops, with the reason.
SELECT experiment, user_key, min(dropped_as) AS dropped_as
FROM (
    {% for experiment, reason, users in dropped %}
    {{ "UNION ALL" if not loop.first else "" }}
    SELECT experiment, user_key, {{ reason | literal }} AS dropped_as FROM user_facts WHERE experiment = {{ experiment | literal }} AND {{ users }}
    {% endfor %}
) AS doubted
GROUP BY 1, 2
