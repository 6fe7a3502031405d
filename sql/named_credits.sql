-- One row per moment and item at which a participant's response names an impression, with the impression meant.
-- Of several with that id it is the latest so far, or else the first. Items must agree where both rows have one.
-- `link` is what the two rows must share: the item, -1 if the impression has none, or -2 if the response has none.
WITH naming AS (
    SELECT participant, since_entry < 0 AS pre, impression_id, item_key, since_entry
    FROM actions
    WHERE impression_id IS NOT NULL AND event IN ('click', 'watch', 'purchase')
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
QUALIFY row_number() OVER (
    PARTITION BY asked.participant, asked.impression_id, item_key, since_entry
    ORDER BY shown_at > since_entry, abs(shown_at - since_entry), shown_position, shown_item
) = 1
