-- What describes each participant.

CREATE VIEW user_segments AS
-- One row per participant: each column's value at entry, or on the nearest row that has one (an earlier row first),
-- whether it has had another since, and whether that value was known by the time of entry.
{% if segments %}
WITH seen AS (
    SELECT DISTINCT
        participant,
        since_entry = 0 AS at_entry
        {%- for name in segments %},
        CAST({{ name | identifier }} AS VARCHAR) AS value_{{ loop.index }}
        {%- endfor +%}
    FROM user_events
    WHERE since_entry >= 0
),
ranges AS (
    SELECT
        participant
        {%- for n in range(1, segments | length + 1) %},
        min(CASE WHEN at_entry THEN value_{{ n }} END) AS entry_{{ n }}, min(value_{{ n }}) AS least_{{ n }}, max(value_{{ n }}) AS most_{{ n }}
        {%- endfor +%}
    FROM seen
    GROUP BY participant
),
lacking AS (
    SELECT participant
    FROM participants
    LEFT JOIN ranges USING (participant)
    WHERE {% for name in segments %}{{ " OR " if not loop.first else "" }}entry_{{ loop.index }} IS NULL{% endfor +%}
),
-- As text, so that the least of distance and value together is the nearest row's.
distances AS (
    SELECT *, CASE WHEN since_entry < 0 THEN '0' ELSE '1' END || lpad(CAST(abs(since_entry) AS VARCHAR), 19, '0') AS entry_distance
    FROM user_events
    WHERE participant IN (SELECT participant FROM lacking)
),
nearest AS (
    SELECT
        participant
        {%- for name in segments %},
        substr(min(entry_distance || CAST({{ name | identifier }} AS VARCHAR)), 21) AS nearest_{{ loop.index }},
        min(entry_distance || CAST({{ name | identifier }} AS VARCHAR)) < '1' AS earlier_{{ loop.index }}
        {%- endfor +%}
    FROM distances
    GROUP BY participant
)
SELECT
    participant
    {%- for name in segments %}{% set n = loop.index %},
    coalesce(entry_{{ n }}, nearest_{{ n }}) AS {{ ("segment_" ~ name) | identifier }},
    least_{{ n }} <> most_{{ n }} OR least_{{ n }} <> coalesce(entry_{{ n }}, nearest_{{ n }}) AS {{ ("varies_" ~ name) | identifier }},
    entry_{{ n }} IS NOT NULL OR earlier_{{ n }} AS {{ ("known_" ~ name) | identifier }}
    {%- endfor +%}
FROM participants
LEFT JOIN ranges USING (participant)
LEFT JOIN nearest USING (participant)
{%- else %}
SELECT participant FROM participants
{%- endif %};
