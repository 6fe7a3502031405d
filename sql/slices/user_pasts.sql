-- One row per participant who was seen well before their assignment: {{ "on how many days" if with_days else "when first" }}.
-- `shown` and `actions` lack the rows of other experiments, which show that a user was there too.
WITH earlier AS (
    {% if several_experiments %}
    SELECT participant, time_us AS at_us, assigned_us
    FROM facts
    JOIN participants ON facts.user_key = participants.user_key
    WHERE event <> 'profile'
    {% else %}
    SELECT participant, entered_us + since_entry AS at_us, assigned_us
    FROM (
        SELECT participant, since_entry FROM showings WHERE since_entry < 0
        UNION ALL
        SELECT participant, since_entry FROM actions WHERE since_entry < 0 AND event <> 'profile'
    ) AS signs
    JOIN participants USING (participant)
    {% endif %}
)
SELECT participant, {{ "count(DISTINCT %s) AS past_days" % day("at_us") if with_days else "min(at_us) AS first_seen_us" }}
FROM earlier
WHERE at_us < assigned_us - {{ same_visit }}
GROUP BY participant
