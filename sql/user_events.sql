-- One row per event and participant that it counts for. A row that names no experiment counts for all of its user's.
-- `event_age` is whole days since entry, and -1 in the pre-period. `event_day` is the calendar day, counted from 1970.
WITH timed AS (
    SELECT
        participant,
        entered_us,
        coalesce(time_us, entered_us) AS at_us,
        coalesce(time_us, entered_us) - entered_us AS since_entry,
        events.*
    FROM events
    JOIN participants ON events.user_id = participants.user_id
    WHERE coalesce(events.experiment = participants.experiment, true) AND coalesce(time_us < end_us, true)
)
SELECT
    *,
    CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // 86400000000 AS INTEGER) END AS event_age,
    /*<day>*/ CAST(at_us // 86400000000 AS INTEGER) /*</>*/ AS event_day
FROM timed
