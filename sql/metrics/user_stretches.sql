-- One row per participant and stretch of days during which they were in the experiment: their amounts in it.
-- The stretch whose `first_day` is {{ later }} has all the days after the first week.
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
calendars AS (
    SELECT participant, {{ origin }} AS origin, {{ days }} AS days FROM participants
),
parts AS (
    SELECT
        participant,
        event_day - (event_day - origin) % days AS first_day,
        event_day >= origin + {{ week }} AS is_later
        {%- for fact in facts %},
        sum({{ fact.name | identifier }}) AS sum_{{ loop.index0 }}
        {%- endfor +%}
    FROM user_days
    JOIN calendars USING (participant)
    WHERE event_age >= 0
    GROUP BY 1, 2, 3
),
amounts AS (
    SELECT participant, first_day{% for fact in facts %}, CAST(sum(sum_{{ loop.index0 }}) AS DOUBLE) AS sum_{{ loop.index0 }}{% endfor +%}
    FROM (
        SELECT participant, first_day{% for fact in facts %}, sum_{{ loop.index0 }}{% endfor %} FROM parts
        UNION ALL
        SELECT participant, {{ later }}{% for fact in facts %}, sum_{{ loop.index0 }}{% endfor %} FROM parts WHERE is_later
    ) AS both_ways
    GROUP BY 1, 2
)
SELECT * FROM users LEFT JOIN amounts USING (participant, first_day) ORDER BY participant, first_day
