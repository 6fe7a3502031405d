-- One row per event and participant that it counts for. A row that names no experiment counts for all of its user's.
-- `event_age` is whole days since entry, and -1 in the pre-period. `event_day` is the calendar day, counted from 1970.
-- A refund is dated by its order. A row between a user's first assignment and their entry belongs to neither period,
-- and nor does a later refund of an earlier order: the variant may have caused both.
WITH dated AS (
    SELECT *, time_us AS ordered_us, experiment AS ordered_in FROM events WHERE event <> 'refund'
    UNION ALL
    SELECT * FROM refunds
),
timed AS (
    SELECT
        participant,
        entered_us,
        coalesce(ordered_us, time_us, entered_us) AS at_us,
        coalesce(ordered_us, time_us, entered_us) - entered_us AS since_entry,
        dated.*,
        arm,
        assigned_us,
        end_us
    FROM dated
    JOIN participants ON dated.user_id = participants.user_id
    WHERE /*<own_experiment>*/ coalesce(coalesce(ordered_in, dated.experiment) = participants.experiment, true) /*</>*/
)
SELECT
    *,
    CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // 86400000000 AS INTEGER) END AS event_age,
    /*<day>*/ CAST(at_us // 86400000000 AS INTEGER) /*</>*/ AS event_day
FROM timed
WHERE at_us < end_us AND (since_entry >= 0 OR time_us < assigned_us OR (time_us = assigned_us AND event = 'assignment'))
    AND NOT /*<gaps>*/ false /*</>*/
