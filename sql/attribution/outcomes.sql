-- Which impression earns each click, watch and purchase.

CREATE VIEW named_credits AS
-- One row per moment and item at which a participant's response names an impression, with the impression meant.
-- Of several with that id it is the latest so far, or else the first. Items must agree where both rows have one.
-- `link` is what the two rows must share: the item, -1 if the impression has none, or -2 if the response has none.
WITH naming AS (
    SELECT participant, since_entry < 0 AS pre, impression_id, item_key, since_entry
    FROM responses
    WHERE impression_id IS NOT NULL
),
asked AS (
    SELECT *, coalesce(item_key, -2) AS link FROM naming
    UNION ALL
    SELECT *, -1 FROM naming
    WHERE item_key IS NOT NULL AND participant IN (SELECT DISTINCT participant FROM shown WHERE item_key IS NULL)
),
links AS (
    SELECT *, coalesce(item_key, -1) AS link FROM shown
    UNION ALL
    SELECT *, -2 FROM shown WHERE participant IN (SELECT participant FROM naming WHERE item_key IS NULL)
),
ordered AS (
    SELECT
        participant, since_entry < 0 AS pre, impression_id, link,
        since_entry AS shown_at, event_day AS shown_day, position AS shown_position, item_key AS shown_item,
        lag(since_entry) OVER (
            PARTITION BY participant, since_entry < 0, impression_id, link ORDER BY since_entry, position, item_key
        ) AS previous_at
    FROM links
    SEMI JOIN asked
        ON links.participant = asked.participant AND links.impression_id = asked.impression_id AND links.link = asked.link
),
-- The top impression of each moment. The first of all is open to responses that come too early.
offered AS (
    SELECT *, CASE WHEN previous_at IS NULL THEN -9223372036854775807 ELSE shown_at END AS open_from
    FROM ordered
    WHERE coalesce(previous_at < shown_at, true)
)
SELECT asked.participant, asked.impression_id, item_key, since_entry, shown_at, shown_day, shown_position, shown_item
FROM asked
ASOF JOIN offered
    ON asked.participant = offered.participant
    AND asked.pre = offered.pre
    AND asked.impression_id = offered.impression_id
    AND asked.link = offered.link
    AND asked.since_entry >= offered.open_from
-- An impression of the response's own item comes before one with no item, such as a banner in the same slate.
QUALIFY row_number() OVER (
    PARTITION BY asked.participant, asked.impression_id, item_key, since_entry
    ORDER BY asked.link = -1, shown_at > since_entry, abs(shown_at - since_entry), shown_position, shown_item
) = 1;

CREATE VIEW credits AS
-- One row per click, play or purchase, with the impression that earns it. `shown_at` is null for an organic one.
-- `item_key` is the impression's item, and `own_item` the response's. Times are microseconds since entry. Credit
-- never crosses from the pre-period into the experiment.
-- First choice: the impression that the response names.
WITH named AS (
    SELECT responses.*, shown_at, shown_day, shown_position, shown_item
    FROM responses
    LEFT JOIN named_credits
        ON responses.participant = named_credits.participant
        AND responses.since_entry = named_credits.since_entry
        AND responses.impression_id = named_credits.impression_id
        AND responses.item_key IS NOT DISTINCT FROM named_credits.item_key
),
unnamed AS (
    SELECT participant, item_key, event, since_entry, event_day, watch_pct, seconds, duration, revenue
    FROM named
    WHERE shown_at IS NULL
),
-- Second choice: the latest impression of the same item. Of several at one moment, the top one counts.
offers AS (
    SELECT participant, item_key, since_entry AS shown_at, event_day AS shown_day, position, impression_id
    FROM shown
    SEMI JOIN unnamed ON shown.participant = unnamed.participant AND shown.item_key = unnamed.item_key
    QUALIFY row_number() OVER (
        PARTITION BY participant, item_key, since_entry ORDER BY position NULLS FIRST, impression_id NULLS FIRST
    ) = 1
),
latest AS (
    SELECT
        unnamed.*, shown_at, shown_day, position, impression_id,
        (shown_at < 0) = (since_entry < 0)
            AND since_entry - shown_at <= CASE WHEN event = 'purchase' THEN purchase_window_us ELSE click_window_us END
            AS in_time
    FROM unnamed
    ASOF LEFT JOIN offers
        ON unnamed.participant = offers.participant
        AND unnamed.item_key = offers.item_key
        AND unnamed.since_entry >= offers.shown_at
    CROSS JOIN definitions
)
SELECT
    participant, item_key, event, since_entry, event_day, watch_pct, seconds, duration, revenue,
    item_key AS own_item,
    CASE WHEN in_time THEN shown_at END AS shown_at,
    CASE WHEN in_time THEN shown_day END AS shown_day,
    CASE WHEN in_time THEN position END AS position,
    CASE WHEN in_time THEN impression_id END AS impression_id
FROM latest
UNION ALL
SELECT
    participant, shown_item, event, since_entry, event_day, watch_pct, seconds, duration, revenue,
    item_key,
    shown_at, shown_day, shown_position, impression_id
FROM named
WHERE shown_at IS NOT NULL;

CREATE VIEW outcomes AS
-- One row per impression that earned a response, dated by the impression; and one per item and day of organic ones.
-- Double clicks count once, and of several plays the furthest counts.
WITH dated AS (
    SELECT
        *,
        coalesce(shown_at, since_entry) AS dated_at,
        coalesce(shown_day, event_day) AS dated_day,
        CASE WHEN shown_at IS NOT NULL OR item_key IS NULL THEN coalesce(shown_at, since_entry) END AS occasion
    FROM credits
)
SELECT
    participant,
    item_key,
    shown_at,
    position,
    impression_id,
    dated_day AS event_day,
    CASE WHEN dated_at < 0 THEN -1 ELSE CAST(dated_at // 86400000000 AS INTEGER) END AS event_age,
    bool_or(event = 'click') AS clicked,
    bool_or(event = 'watch' AND coalesce(watch_pct > 0, seconds > 0, true)) AS watched,
    max(CASE WHEN event = 'watch' THEN watch_pct END) AS watch_pct,
    CAST(sum(CAST(seconds AS DECIMAL(18, 6))) AS DOUBLE) AS seconds,
    max(duration) AS duration,
    bool_or(event = 'purchase') AS purchased,
    sum(CASE WHEN event = 'purchase' THEN CAST(revenue AS DECIMAL(38, 12)) END) AS revenue
FROM dated
GROUP BY 1, 2, 3, 4, 5, 6, 7, occasion;

CREATE VIEW credited_plays AS
-- One row per play, with its impression. It is `clicked` if a click on its item came since the play before.
-- A click may be logged up to 5 seconds late.
WITH moments AS (
    SELECT
        *,
        coalesce(own_item, item_key) AS played_item,
        since_entry - CASE WHEN event = 'click' THEN 5000000 ELSE 0 END AS placed_at
    FROM credits
    WHERE event IN ('click', 'watch') AND {{ has_watches | lower }}
),
ordered AS (
    SELECT
        *,
        lag(event) OVER in_turn = 'click' AND placed_at - lag(placed_at) OVER in_turn <= click_window_us + 5000000
            AS follows_click
    FROM moments
    CROSS JOIN definitions
    WINDOW in_turn AS (PARTITION BY participant, played_item ORDER BY placed_at, event, seconds DESC, watch_pct DESC)
),
played AS (
    SELECT
        participant, played_item AS item_key, since_entry, event_day,
        CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // 86400000000 AS INTEGER) END AS event_age,
        seconds, watch_pct, duration, coalesce(follows_click, false) AS clicked, shown_at, position, impression_id,
        experiment,
        floor(4 * ln(duration) / ln(2)) AS length_band
    FROM ordered
    JOIN (SELECT participant, experiment FROM participants) AS users USING (participant)
    WHERE event = 'watch'
),
-- What is usual for a duration: the share that all variants watch of items within a fifth of it, before entry or since.
usual AS (
    SELECT
        experiment AS usual_in, since_entry < 0 AS usual_before, length_band AS usual_band,
        CAST(sum(CAST(seconds AS DECIMAL(18, 6))) AS DOUBLE) / CAST(sum(CAST(duration AS DECIMAL(18, 6))) AS DOUBLE) AS usual_share
    FROM played
    WHERE seconds IS NOT NULL AND duration IS NOT NULL
    GROUP BY 1, 2, 3
)
SELECT
    participant, item_key, since_entry, event_day, event_age, seconds, watch_pct, duration, clicked, shown_at, position,
    impression_id, CASE WHEN seconds IS NOT NULL THEN usual_share * duration END AS usual_seconds
FROM played
LEFT JOIN usual ON experiment = usual_in AND (since_entry < 0) = usual_before AND length_band = usual_band;

CREATE VIEW viewings AS
-- One row per play of a participant: the `seconds` watched, the furthest point as `watch_pct`, the item's `duration`,
-- whether a click began it, and the impression credited, which was shown `shown_at` microseconds after entry.
SELECT experiment, variant, user_id, item_id, entered_us + since_entry AS time_us, credited_plays.*, arm
FROM credited_plays
JOIN participants ON credited_plays.participant = participants.participant
LEFT JOIN item_keys ON credited_plays.item_key = item_keys.item_key;
