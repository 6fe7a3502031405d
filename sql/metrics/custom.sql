-- Sessions, and the rows that the metrics of abkit.toml read. Those are empty unless a metric needs them.

CREATE VIEW credited_impressions AS
-- One row per impression, with all its columns and what it earned.
-- Of impressions that are alike in item, time, position and id, one takes the credit.
WITH impressions AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY participant, item_key, since_entry, position, impression_id ORDER BY {{ tie_break | join(", ") }}
        ) = 1 AS takes_credit
    FROM user_events
    WHERE event = 'impression' AND {{ (facts_over("credited_impressions") | length > 0) | lower }}
)
SELECT
    impressions.*,
    coalesce(outcomes.clicked, false) AS credited_click,
    coalesce(outcomes.watched, false) OR coalesce(outcomes.watch_pct, outcomes.seconds) IS NOT NULL AS credited_watch,
    coalesce(outcomes.purchased, false) AS credited_purchase,
    outcomes.watch_pct AS credited_watch_pct,
    outcomes.seconds AS credited_seconds,
    CAST(outcomes.revenue AS DOUBLE) AS credited_revenue
FROM impressions
LEFT JOIN outcomes
    ON impressions.participant = outcomes.participant
    AND CASE WHEN impressions.takes_credit THEN impressions.since_entry END = outcomes.shown_at
    AND impressions.item_key IS NOT DISTINCT FROM outcomes.item_key
    AND impressions.position IS NOT DISTINCT FROM outcomes.position
    AND impressions.impression_id IS NOT DISTINCT FROM outcomes.impression_id;

CREATE VIEW described_viewings AS
-- One row per viewing, with the log's columns that metrics read of it: those of its first row, or else of its impression.
WITH described AS (
    SELECT
        participant, item_key, since_entry, event
        {%- for name in viewing_columns %}, min({{ name | identifier }}) AS value_{{ loop.index }}{% endfor +%}
    FROM user_events
    WHERE event IN ('watch', 'impression') AND {{ (viewing_columns | length > 0) | lower }}
    GROUP BY 1, 2, 3, 4
)
SELECT
    viewings.participant, arm, viewings.since_entry, event_day, event_age, 'watch' AS event, user_id, item_id, watch_pct,
    viewings.item_key, shown_at AS credited_at, position, impression_id,
    seconds AS viewing_seconds, duration AS viewing_duration, clicked AS viewing_clicked
    {%- for name in viewing_columns %},
    coalesce(watched.value_{{ loop.index }}, offered.value_{{ loop.index }}) AS {{ name | identifier }}
    {%- endfor +%}
FROM viewings
LEFT JOIN (SELECT * FROM described WHERE event = 'watch') AS watched
    ON viewings.participant = watched.participant
    AND viewings.since_entry = watched.since_entry
    AND viewings.item_key IS NOT DISTINCT FROM watched.item_key
LEFT JOIN (SELECT * FROM described WHERE event = 'impression') AS offered
    ON viewings.participant = offered.participant
    AND shown_at = offered.since_entry
    AND viewings.item_key IS NOT DISTINCT FROM offered.item_key;

CREATE VIEW sessions AS
-- One row per session of a participant.
{% if session_id %}
SELECT participant, since_entry < 0 AS pre, min(since_entry) AS started_at, {{ session_id }} AS session_key
FROM user_events
WHERE {{ session_id }} IS NOT NULL AND NOT is_passive
GROUP BY 1, 2, 4
{%- else %}
-- One ends after 30 minutes with no event, and at entry. Assignments, profiles, refunds and passive events are no sign of the user.
{% set has_heartbeats = playback.reporting.form != "play" %}
WITH signs AS (
    SELECT participant, since_entry, event FROM actions WHERE event NOT IN ('assignment', 'profile', 'refund') AND NOT is_passive
),
{% if has_heartbeats %}
-- Of the heartbeats in one half hour, only the first and the last can border on a pause.
half_hours AS (
    SELECT participant, min(since_entry) AS first_at, max(since_entry) AS last_at
    FROM (SELECT * FROM actions WHERE event = 'watch' AND NOT is_passive) AS heartbeats
    GROUP BY participant, since_entry < 0, since_entry // 1800000000
),
{% endif %}
moments AS (
    SELECT participant, since_entry FROM showings
    UNION ALL
    SELECT participant, since_entry FROM signs
    {% if has_heartbeats %}
    WHERE event <> 'watch'
    UNION ALL
    SELECT participant, first_at FROM half_hours
    UNION ALL
    SELECT participant, last_at FROM half_hours
    {% endif %}
),
ordered AS (
    SELECT *, lag(since_entry) OVER (PARTITION BY participant ORDER BY since_entry) AS previous_at FROM moments
)
SELECT participant, since_entry < 0 AS pre, since_entry AS started_at, CAST(since_entry AS VARCHAR) AS session_key
FROM ordered
WHERE previous_at IS NULL OR since_entry - previous_at > 1800000000 OR (previous_at < 0 AND since_entry >= 0)
{%- endif %};

CREATE VIEW marked_events AS
-- One row per event that a funnel, a distinct count or a metric per session reads, with its session.
-- An event that names no session belongs to the latest one begun. `time_left` is how long the log goes on after it.
WITH marked AS (
    SELECT
        participant,
        since_entry,
        since_entry < 0 AS pre,
        least(end_us, (SELECT log_end_us FROM log_span)) - at_us AS time_left,
        {{ session_id or "CAST(NULL AS VARCHAR)" }} AS own_session
        {%- for mark in marks[0] %},
        {{ mark.sql }} AS {{ mark.name }}
        {%- endfor +%}
    FROM user_events
    WHERE false{% for mark in marks[0] %} OR {{ mark.sql }} IS NOT NULL{% endfor +%}
),
starts AS (
    SELECT participant, pre, started_at, min(session_key) AS latest_session
    FROM sessions
    WHERE {{ per_session | lower }}
    GROUP BY 1, 2, 3
),
step_0 AS (
    SELECT marked.*, coalesce(own_session, latest_session) AS session_key
    FROM marked
    ASOF LEFT JOIN starts
        ON marked.participant = starts.participant
        AND marked.pre = starts.pre
        AND marked.since_entry >= starts.started_at
)
{%- for step in marks[1:] %},
step_{{ loop.index }} AS (
    SELECT *{% for mark in step %}, {{ mark.sql }} AS {{ mark.name }}{% endfor %} FROM step_{{ loop.index0 }}
)
{%- endfor +%}
SELECT * FROM step_{{ marks | length - 1 }};
