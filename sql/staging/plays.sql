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
-- For the checks: it `has_twins` if a row has the time of the one before; `beats` of its rows add something, the least of
-- them `least_beat`; and `jumps` is what they add in steps that no clock can tell from a seek.
{% set reporting = playback.reporting %}
{#- Columns that no row fills would only slow the sorts. #}
{% set ids = ", impression_id, play_name" if playback.has_ids else "" %}
{% set order = "since_entry, amount, play_name" if playback.has_ids else "since_entry, amount" %}
{% set skipping_blanks = " IGNORE NULLS" if playback.has_blanks else "" %}
WITH watches AS (
    SELECT
        participant, item_key, since_entry, event_day, impression_id, watch_pct,
        {{ "logged_seconds" if playback.seconds else playback.looped_pct or "watch_pct" }} AS amount,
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
        {{ "coalesce(play_name <> lag(play_name) OVER in_turn, false)" if playback.has_ids and reporting.ids_part_plays else "false" }} AS has_new_id,
        {{ "coalesce(play_name = lag(play_name) OVER in_turn, false)" if playback.play_id else "false" }} AS has_same_id
    FROM watches
    WINDOW in_turn AS (PARTITION BY participant, item_key ORDER BY {{ order }})
),
{% if reporting.form == "cumulative" %}
{% set beat = (reporting.beat or 0) | literal %}
{% set first_row = reporting.first_row | float | literal %}
{% set is_at_start = "amount <= " ~ first_row if reporting.beat else "true" %}
-- A playhead wraps round if the clock says that it ran to the end and began again.
wrapping AS (
    SELECT
        *,
        {% if reporting.keeps_time %}
        coalesce(amount < earlier AND earlier <= duration AND gap <= {{ first_row }}
            AND abs(duration - earlier + amount - gap) <= 1, false) AS wraps
        {% else %}
        false AS wraps
        {% endif %}
    FROM steps
),
-- A total restarts if it falls back to the first heartbeat. After a silence it does so unless it carries on by one beat.
restarts AS (
    SELECT
        *,
        (has_new_id OR amount < earlier AND NOT wraps) AND {{ is_at_start }}
            OR gap > {{ silence }} AND NOT has_same_id
                AND ({{ is_at_start }} OR amount - earlier NOT BETWEEN 0 AND {{ first_row }})
            AS restarts
    FROM wrapping
),
-- Any other fall is a seek, and so is a rise that outruns the clock. A seek adds the time that passed, up to one beat.
-- A play that opens in the middle of its item adds one beat, and one that opens soon after entry the time since then.
added AS (
    SELECT
        *,
        CASE
            {% if reporting.resumes %}
            WHEN (earlier IS NULL OR restarts) AND amount > {{ resumed }} * {{ first_row }} THEN {{ beat }}
            {% endif %}
            {% if reporting.keeps_time %}
            WHEN earlier IS NULL AND since_entry >= 0 AND amount > greatest({{ first_row }}, 2 * since_entry / 1e6)
                THEN greatest({{ beat }}, since_entry / 1e6)
            {% endif %}
            WHEN earlier IS NULL OR restarts THEN amount
            {% if reporting.keeps_time %}
            WHEN wraps THEN duration - earlier + amount
            WHEN amount < earlier OR amount - earlier > greatest({{ first_row }}, 2 * gap) THEN least(gap, {{ beat }})
            {% endif %}
            WHEN amount < earlier THEN {{ beat if playback.seconds else 0 }}
            ELSE amount - earlier
        END AS added,
        CASE WHEN wraps THEN duration ELSE amount END AS reached
    FROM restarts
),
{% elif reporting.form == "increment" %}
added AS (
    SELECT *, amount AS added, amount AS reached, false AS restarts FROM steps
),
{% else %}
-- Each row is a whole play, unless the one before reported nothing, or the same time too shortly before to be another.
resent AS (
    SELECT
        *,
        {{ "coalesce(amount = earlier AND gap > 0 AND gap < amount / 2 AND NOT has_new_id, false)" if playback.seconds else "false" }} AS is_resent
    FROM steps
),
added AS (
    SELECT
        *,
        CASE WHEN is_resent THEN 0 ELSE amount END AS added,
        amount AS reached,
        amount IS NOT NULL AND earlier > 0 AND NOT is_resent AS restarts
    FROM resent
),
{% endif %}
-- The time that a row reports is no silence.
marked AS (
    SELECT
        participant, item_key, since_entry, event_day, watch_pct, duration, amount, added, reached, previous_at{{ ids }},
        CASE
            WHEN previous_at IS NULL OR has_new_id OR previous_at < 0 AND since_entry >= 0 THEN 1
            WHEN restarts AND (gap <= {{ silence }} OR gap = (since_entry - previous_at) / 1e6) THEN 1
            WHEN has_same_id AND since_entry - previous_at < 86400000000 THEN 0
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
        max(reached) AS highest,
        max(watch_pct) AS stated_pct,
        max(duration) AS own_duration,
        bool_or(previous_at = since_entry) AS has_twins,
        count(CASE WHEN added > 0 THEN 1 END) AS beats,
        min(CASE WHEN added > 0 THEN added END) AS least_beat,
        {{ "sum(CASE WHEN added > %s THEN CAST(added AS DECIMAL(18, 6)) END)" % (reporting.first_row | float | literal) if reporting.beat and not reporting.keeps_time else "CAST(NULL AS DECIMAL(18, 6))" }} AS jumps
    FROM numbered
    GROUP BY participant, item_key, play
),
lengths AS (
    SELECT *, coalesce(own_duration, item_duration) AS duration FROM grouped LEFT JOIN item_durations USING (item_key)
),
{% set reached = "highest" if reporting.form == "cumulative" else "total" %}
-- A loop adds seconds, and takes the furthest point no further than the end. A time of over a day, or of over an hour
-- and 100 loops, is a fault of the player.
shares AS (
    SELECT
        *,
        total > 86400 OR total > 3600 AND coalesce(total > 100 * duration, false) AS is_absurd,
        CASE
            WHEN {{ reached }} >= duration THEN 100
            ELSE CAST(CAST(100 * {{ reached }} / duration AS DECIMAL(18, 9)) AS DOUBLE)
        END AS timed_pct
    FROM lengths
)
SELECT
    participant, item_key, since_entry, event_day, impression_id, duration, has_twins, beats, least_beat, jumps,
    {% if playback.seconds and playback.has_shares %}
    coalesce(CASE WHEN NOT is_absurd THEN total END, stated_pct * duration / 100) AS seconds,
    coalesce(stated_pct, CASE WHEN NOT is_absurd THEN timed_pct END) AS watch_pct
    {% elif playback.seconds %}
    CASE WHEN NOT is_absurd THEN total END AS seconds,
    CASE WHEN NOT is_absurd THEN timed_pct END AS watch_pct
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
