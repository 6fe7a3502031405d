-- From each participant's rows to the metrics. metrics.toml defines the facts that are listed here.

CREATE VIEW user_days AS
-- One row per participant, calendar day and day since entry: the daily counts and sums that metrics are made of.
-- Assignments, profiles, refunds and passive events are no sign of the user, except at entry or as their first assignment.
{% macro daily(view) %}
    {%- for fact in facts_over(view) %},
        {{ "CAST(%s AS INTEGER)" % fact.sql if fact.whole else fact.sql }} AS {{ fact.name | identifier }}
    {%- endfor %}
{% endmacro %}
WITH from_shown AS (
    SELECT
        participant,
        event_day,
        CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // 86400000000 AS INTEGER) END AS event_age,
        CAST(sum(impressions) AS INTEGER) AS impressions
    FROM showings
    GROUP BY 1, 2, 3
),
from_actions AS (
    SELECT
        participant, event_day, event_age,
        CAST(count(*) AS INTEGER) AS other_events,
        bool_or(
            (event NOT IN ('assignment', 'profile', 'refund') AND NOT is_passive)
            OR since_entry = 0 OR (event = 'assignment' AND since_entry < 0)
        ) AS has_action{{ daily("actions") }}
    FROM actions
    GROUP BY participant, event_day, event_age
)
{#- The last three serve the metrics of abkit.toml, which may read any column of the log. #}
{%- set views = ("sales", "outcomes", "viewings", "exposures", "user_events", "credited_impressions", "described_viewings") %}
{%- for view in views if facts_over(view) %},
from_{{ view }} AS (
    SELECT
        participant, event_day, event_age{{ daily(view) }}
    FROM {{ view }}
    GROUP BY participant, event_day, event_age
)
{%- endfor +%}
SELECT
    *,
    coalesce(impressions, 0) + coalesce(other_events, 0) AS all_events,
    impressions IS NOT NULL OR has_action AS is_active
FROM from_shown
FULL JOIN from_actions USING (participant, event_day, event_age)
{%- for view in views if facts_over(view) +%}
LEFT JOIN from_{{ view }} USING (participant, event_day, event_age)
{%- endfor %};

CREATE VIEW user_totals AS
-- One row per participant and period, before entry (`pre`) or since: the totals of their days, orders and sessions.
WITH totals AS (
    SELECT
        participant,
        event_age < 0 AS pre
        {%- for fact in facts if fact.daily or fact.over == "user_days" %},
        CAST({{ "sum(%s)" % (fact.name | identifier) if fact.daily else fact.sql }} AS {{ "BIGINT" if fact.whole else "DOUBLE" }}) AS {{ fact.name | identifier }}
        {%- endfor +%}
    FROM user_days
    GROUP BY 1, 2
),
-- Only orders with an amount count. With no order_id, each row read is an order.
bought AS (
    SELECT
        participant,
        event_age < 0 AS pre,
        count(DISTINCT item_key) AS distinct_items,
        count(DISTINCT CASE WHEN revenue IS NOT NULL THEN order_id END)
            + count(CASE WHEN revenue IS NOT NULL AND order_id IS NULL AND slot = 1 THEN 1 END) AS orders
    FROM sales
    WHERE event = 'purchase'
    GROUP BY 1, 2
),
visited AS (
    SELECT participant, pre, count(*) AS sessions FROM sessions GROUP BY 1, 2
),
from_marks AS (
    SELECT
        participant, pre
        {%- for fact in facts_over("marked_events") %},
        {{ fact.sql }} AS {{ fact.name | identifier }}
        {%- endfor +%}
    FROM marked_events
    GROUP BY 1, 2
)
SELECT *
FROM totals
LEFT JOIN bought USING (participant, pre)
LEFT JOIN visited USING (participant, pre)
LEFT JOIN from_marks USING (participant, pre);

CREATE VIEW user_facts AS
-- One row per participant: their totals since entry and, named pre_, before it. Every metric is a ratio of two sums
-- of these. `followed_us` is how long the log goes on after their entry.
WITH totals AS (
    SELECT * FROM user_totals
),
since_entry AS (
    SELECT
        participant
        {%- for fact in facts %},
        {{ fact.name | identifier }}
        {%- endfor +%}
    FROM totals
    WHERE NOT pre
),
before_entry AS (
    SELECT
        participant,
        true AS has_history
        {%- for fact in facts %},
        {{ fact.name | identifier }} AS {{ ("pre_" ~ fact.name) | identifier }}
        {%- endfor +%}
    FROM totals
    WHERE pre
)
SELECT
    *,
    {{ day("entered_us") }} AS entry_day,
    least(log_end_us, end_us) - entered_us AS followed_us
FROM participants
CROSS JOIN (SELECT log_end_us FROM log_span) AS horizon
LEFT JOIN since_entry USING (participant)
LEFT JOIN before_entry USING (participant)
LEFT JOIN user_segments USING (participant)
ORDER BY participant;

CREATE VIEW variant_metrics AS
-- One row per experiment and variant, with the plain value of every metric that is a ratio of two sums.
-- A metric that an experiment cannot give is null.
WITH users AS (
    SELECT * FROM user_facts
),
caps AS (
    SELECT
        experiment
        {%- for ratio in ratios %}{% for name, quantile in ratio.caps.items() %},
        {{ quantile }} AS {{ name }}
        {%- endfor %}{% endfor +%}
    FROM users
    GROUP BY experiment
)
SELECT
    experiment,
    variant,
    count(*) AS users
    {%- for ratio in ratios %},
    {{ "CASE WHEN %s\n        THEN " % (ratio.conditions | join(" AND ")) if ratio.conditions else "" -}}
    CAST(sum({{ ratio.numerator }}) AS DOUBLE) / nullif(CAST(sum({{ ratio.denominator }}) AS DOUBLE), 0)
    {{- " END" if ratio.conditions else "" }} AS {{ ratio.name | identifier }}
    {%- endfor +%}
FROM users
JOIN caps USING (experiment)
GROUP BY experiment, variant;
