-- One row per unit and stretch of days during which it was in the experiment: some variables of its amounts in it.
-- The stretch whose `first_day` is {{ later }} has all the days after the first week.
-- Where a user stands for one moment, as in a switchback, all their rows go by it.
{% set day = "entry_day" if by_entry else "event_day" %}
WITH stretches AS (
    {% for arm, first_day, start_us, end_us in stretches %}
    {{ "UNION ALL " if not loop.first else "" }}SELECT {{ arm }} AS arm, {{ first_day }} AS first_day, CAST({{ start_us }} AS BIGINT) AS from_us, CAST({{ end_us }} AS BIGINT) AS to_us
    {% endfor %}
),
users AS (
    SELECT participant, arm, entry_phase, unit_id, first_day
    FROM participants
    JOIN stretches USING (arm)
    WHERE entered_us < to_us AND {{ "entered_us >= from_us" if by_entry else "end_us > from_us" }}
),
{% set days_since_entry = "user_days JOIN (SELECT participant, arm, entry_day FROM user_facts) AS own USING (participant) WHERE event_age >= 0" %}
amounts AS (
    SELECT participant, {{ day }} - ({{ day }} - {{ origin }}) % {{ days }} AS first_day, {{ sums }}
    FROM {{ days_since_entry }}
    GROUP BY 1, 2
    UNION ALL
    SELECT participant, {{ later }}, {{ sums }}
    FROM {{ days_since_entry }} AND {{ day }} >= {{ origin }} + {{ week }}
    GROUP BY 1
)
SELECT arm, entry_phase, first_day AS level
    {%- for sql, name in variables.items() %}, {{ "sum(%s)" % decimal(sql) if clustered else sql }} AS {{ name }}{% endfor +%}
FROM users
LEFT JOIN amounts USING (participant, first_day)
{% if clustered %}
GROUP BY arm, entry_phase, first_day, unit_id
{% endif %}
