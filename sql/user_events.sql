-- One row per event and participant that it counts for. A row that names no experiment counts for all of its user's.
-- `event_age` is whole days since entry, and -1 in the pre-period. `event_day` is the calendar day, counted from 1970.
-- A refund is dated by its order. A row between a user's first assignment and their entry belongs to neither period,
-- and nor does a later refund of an earlier order: the variant may have caused both.
WITH timed AS (
    SELECT
        participant,
        entered_us,
        coalesce(ordered_us, time_us, entered_us) AS at_us,
        coalesce(ordered_us, time_us, entered_us) - entered_us AS since_entry,
        events.*
    FROM events
    LEFT JOIN refunded_orders ON CASE WHEN event = 'refund' THEN order_id END = refunded_order AND user_id = buyer
    JOIN participants ON events.user_id = participants.user_id
    WHERE coalesce(coalesce(ordered_in, events.experiment) = participants.experiment, true)
        AND coalesce(coalesce(ordered_us, time_us) < end_us, true)
        AND (
            coalesce(ordered_us, time_us, entered_us) >= entered_us
            OR time_us < assigned_us
            OR (time_us = assigned_us AND event = 'assignment')
        )
)
SELECT
    *,
    CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // 86400000000 AS INTEGER) END AS event_age,
    /*<day>*/ CAST(at_us // 86400000000 AS INTEGER) /*</>*/ AS event_day
FROM timed
