-- One row per participant who may be a bot. Each kind of event is judged alone, so that many of one hide none of another.
-- They have over 200 of a kind and 20 times the ninth decile, or they click nearly everything, or they see much and click
-- far more or less than is usual. Those who `acts_oddly` do what people do not.
{% set kinds = ("impressions", "clicks", "watches", "purchases", "others") %}
WITH users AS (
    SELECT
        participant, arm, experiment, all_events
        {%- for kind in kinds[:-1] %}, coalesce({{ kind }}, 0) AS {{ kind }}{% endfor %},
        all_events{% for kind in kinds[:-1] %} - coalesce({{ kind }}, 0){% endfor %} AS others
    FROM user_facts
),
usual AS (
    SELECT
        experiment,
        avg(CASE WHEN impressions > 0 THEN least(clicks / impressions, 1) END) AS usual_ctr
        {%- for kind in kinds %},
        quantile_cont({{ kind }}, 0.9) AS many_{{ kind }}
        {%- endfor +%}
    FROM users
    GROUP BY experiment
),
judged AS (
    SELECT
        participant, arm, all_events,
        {% for kind in kinds %}{{ " OR " if not loop.first else "" }}{{ kind }} > greatest(200, 20 * many_{{ kind }}){% endfor %} AS has_too_many,
        impressions >= CASE WHEN usual_ctr < 0.3 THEN 50 ELSE 100 END AND clicks >= 0.9 * impressions AS clicks_all,
        impressions > 5 * many_impressions AND usual_ctr * impressions >= 20 * (clicks + 1) AS clicks_none,
        impressions > greatest(50, 3 * many_impressions) AND usual_ctr * impressions >= 8
            AND (clicks > 3 * usual_ctr * impressions OR 3 * clicks < usual_ctr * impressions) AS clicks_unusually
    FROM users
    JOIN usual USING (experiment)
)
SELECT participant, arm, all_events, coalesce(clicks_all OR clicks_none, false) AS acts_oddly
FROM judged
WHERE has_too_many OR clicks_all OR clicks_none OR clicks_unusually
