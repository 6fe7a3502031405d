-- One row per event that one of your funnels, distinct counts or metrics per session reads, with its session.
-- An event that names no session belongs to the latest one begun. `time_left` is how long the log goes on after it.
WITH marked AS (
    SELECT
        participant, since_entry, since_entry < 0 AS pre,
        least(end_us, (SELECT max(log_end_us) FROM settings)) - at_us AS time_left,
        /*<session_id>*/ CAST(NULL AS VARCHAR) /*</>*/ AS own_session /*<marks>*/ /*</>*/
    FROM user_events
    WHERE /*<rows>*/ false /*</>*/
),
starts AS (
    SELECT participant, pre, started_at, min(session_key) AS latest_session
    FROM sessions
    WHERE /*<in_sessions>*/ false /*</>*/
    GROUP BY 1, 2, 3
),
placed AS (
    SELECT marked.*, coalesce(own_session, latest_session) AS session_key
    FROM marked
    ASOF LEFT JOIN starts
        ON marked.participant = starts.participant
        AND marked.pre = starts.pre
        AND marked.since_entry >= starts.started_at
)
SELECT * FROM /*<steps>*/ placed /*</>*/
