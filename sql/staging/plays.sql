-- From a player's rows to plays. docs/video.md gives the rules, with examples.

CREATE VIEW item_durations AS
-- One row per item with a duration, in seconds. It `is_listed` if that is known whether or not anybody watched it.
{% set duration = "item_seconds" if playback.duration else "CAST(NULL AS DOUBLE)" %}
SELECT item_key, max({{ duration }}) AS item_duration, bool_or(event = 'impression') AS is_listed
FROM facts
WHERE item_key IS NOT NULL AND {{ "item_seconds IS NOT NULL" if playback.duration else "false" }}
GROUP BY item_key;

CREATE VIEW plays AS
-- One row per play of a participant, dated by its first row. A play ends at a replay, at entry, and after 30 minutes
-- with no row. `amount` is what a row reports: seconds where the log has them, and else the share watched.
-- It `has_twins` if a row has the time of the one before.
{% set reporting = playback.reporting %}
{#- Columns that no row fills would only slow the sorts. #}
{% set ids = ", impression_id, play_name" if playback.has_ids else "" %}
{% set order = "since_entry, amount, play_name" if playback.has_ids else "since_entry, amount" %}
{% set skipping_blanks = " IGNORE NULLS" if playback.has_blanks else "" %}
WITH watches AS (
    SELECT
        participant, item_key, since_entry, event_day, impression_id, watch_pct,
        {{ "logged_seconds" if playback.seconds else "watch_pct" }} AS amount,
        {{ "item_seconds" if playback.duration else "CAST(NULL AS DOUBLE)" }} AS duration,
        {{ "coalesce(play_mark, impression_id)" if playback.play_id else "impression_id" }} AS play_name
    FROM actions
    WHERE event = 'watch'
),
-- `earlier` is the last amount before the row's, and `gap` the seconds since then.
steps AS (
    SELECT
        *,
        lag(since_entry) OVER in_turn AS previous_at,
        lag(amount{{ skipping_blanks }}) OVER in_turn AS earlier,
        (since_entry - lag({{ "CASE WHEN amount IS NOT NULL THEN since_entry END" if playback.has_blanks else "since_entry" }}{{ skipping_blanks }}) OVER in_turn) / 1e6 AS gap,
        {{ "coalesce(play_name <> lag(play_name) OVER in_turn, false)" if playback.has_ids and reporting.ids_part_plays else "false" }} AS has_new_id
    FROM watches
    WINDOW in_turn AS (PARTITION BY participant, item_key ORDER BY {{ order }})
),
{% if reporting.form == "cumulative" %}
{% set beat = (reporting.beat or 0) | literal %}
{% set first_row = ((reporting.beat or 0) * late) | literal %}
-- A total restarts if it falls back to the first heartbeat. After a silence it does so unless it carries on by one beat.
restarts AS (
    SELECT
        *,
        has_new_id AND amount <= {{ first_row if reporting.beat else "amount" }}
            OR amount < earlier AND amount <= {{ first_row if reporting.beat else "amount" }}
            OR gap > {{ silence }} AND NOT (amount > {{ first_row }} AND amount - earlier BETWEEN 0 AND {{ first_row }})
            AS restarts
    FROM steps
),
-- Any other fall is a seek, and so is a rise that outruns the clock. A seek adds the time that passed, up to one beat.
-- A total that is first seen soon after entry may have begun before it.
added AS (
    SELECT
        *,
        CASE
            {% if reporting.keeps_time %}
            WHEN earlier IS NULL AND since_entry >= 0 AND amount > greatest({{ first_row }}, 2 * since_entry / 1e6)
                THEN greatest({{ beat }}, since_entry / 1e6)
            {% endif %}
            WHEN earlier IS NULL OR restarts THEN amount
            {% if reporting.keeps_time %}
            WHEN amount < earlier OR amount - earlier > greatest({{ first_row }}, 2 * gap) THEN least(gap, {{ beat }})
            {% endif %}
            WHEN amount < earlier THEN 0
            ELSE amount - earlier
        END AS added
    FROM restarts
),
{% else %}
-- Each row adds its own amount. Where it is a whole play, only a row that reported nothing can belong to the same one.
added AS (
    SELECT *, amount AS added, {{ "amount IS NOT NULL AND earlier > 0" if reporting.form == "play" else "false" }} AS restarts
    FROM steps
),
{% endif %}
-- The time that a row reports is no silence.
marked AS (
    SELECT
        participant, item_key, since_entry, event_day, watch_pct, duration, amount, added, previous_at{{ ids }},
        CASE
            WHEN previous_at IS NULL OR has_new_id OR previous_at < 0 AND since_entry >= 0 THEN 1
            WHEN restarts AND (gap <= {{ silence }} OR gap = (since_entry - previous_at) / 1e6) THEN 1
            WHEN (since_entry - previous_at) / 1e6
                > {{ silence }} + coalesce({{ "added" if playback.seconds else "added * duration / 100" }}, 0) THEN 1
            ELSE 0
        END AS begins
    FROM added
),
-- Most items are played once, so only the others' rows are sorted again.
replayed AS (
    SELECT DISTINCT participant AS viewer, coalesce(item_key, -1) AS replayed_item
    FROM marked
    WHERE begins = 1 AND previous_at IS NOT NULL
),
numbered AS (
    SELECT *, 1 AS play FROM marked ANTI JOIN replayed ON participant = viewer AND coalesce(item_key, -1) = replayed_item
    UNION ALL
    SELECT
        *,
        sum(begins) OVER (
            PARTITION BY participant, item_key ORDER BY {{ order }}, begins DESC ROWS UNBOUNDED PRECEDING
        )
    FROM marked
    SEMI JOIN replayed ON participant = viewer AND coalesce(item_key, -1) = replayed_item
),
grouped AS (
    SELECT
        participant, item_key,
        min(since_entry) AS since_entry,
        min(event_day) AS event_day,
        {{ "min(impression_id)" if playback.has_ids else "CAST(NULL AS VARCHAR)" }} AS impression_id,
        CAST(sum(CAST(added AS DECIMAL(18, 6))) AS DOUBLE) AS total,
        max(amount) AS highest,
        max(watch_pct) AS stated_pct,
        max(duration) AS own_duration,
        bool_or(previous_at = since_entry) AS has_twins
    FROM numbered
    GROUP BY participant, item_key, play
),
lengths AS (
    SELECT *, coalesce(own_duration, item_duration) AS duration FROM grouped LEFT JOIN item_durations USING (item_key)
),
-- A loop adds seconds, and takes the furthest point no further than the end.
shares AS (
    SELECT
        *,
        CASE
            WHEN {{ "highest" if reporting.form == "cumulative" else "total" }} >= duration THEN 100
            ELSE CAST(CAST(100 * {{ "highest" if reporting.form == "cumulative" else "total" }} / duration AS DECIMAL(18, 9)) AS DOUBLE)
        END AS timed_pct
    FROM lengths
)
SELECT
    participant, item_key, since_entry, event_day, impression_id, duration, has_twins,
    {% if playback.seconds %}
    coalesce(total, stated_pct * duration / 100) AS seconds,
    {{ "coalesce(stated_pct, timed_pct)" if playback.has_shares else "timed_pct" }} AS watch_pct
    {% else %}
    total * duration / 100 AS seconds,
    stated_pct AS watch_pct
    {% endif %}
FROM shares;

CREATE VIEW responses AS
-- One row per click, play or purchase of a participant: all that an impression can earn.
SELECT
    participant, item_key, since_entry, event_day, impression_id, event, revenue,
    CAST(NULL AS DOUBLE) AS watch_pct, CAST(NULL AS DOUBLE) AS seconds, CAST(NULL AS DOUBLE) AS duration
FROM actions
WHERE event IN ('click', 'purchase')
UNION ALL
SELECT participant, item_key, since_entry, event_day, impression_id, 'watch', NULL, watch_pct, seconds, duration
FROM plays;
