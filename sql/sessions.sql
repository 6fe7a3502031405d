-- One row per session of a participant. Without ids, one ends after 30 minutes with no event, and at entry.
-- Assignments, profiles and refunds are no sign that the user was there.
WITH moments AS (
    SELECT participant, since_entry FROM shown
    UNION ALL
    SELECT participant, since_entry FROM actions WHERE event NOT IN ('assignment', 'profile', 'refund')
),
-- No session ends within half an hour, so only these stretches need sorting.
stretches AS (
    SELECT participant, since_entry < 0 AS pre, min(since_entry) AS first_at, max(since_entry) AS last_at
    FROM moments
    WHERE /*<by_gap>*/ true /*</>*/
    GROUP BY 1, 2, since_entry // 1800000000
),
ordered AS (
    SELECT *, first_at - lag(last_at) OVER (PARTITION BY participant, pre ORDER BY first_at) AS pause FROM stretches
),
named AS (
    SELECT participant, since_entry, /*<session_id>*/ CAST(NULL AS VARCHAR) /*</>*/ AS session_key
    FROM user_events
    WHERE NOT /*<by_gap>*/ true /*</>*/
)
SELECT participant, pre, first_at AS started_at, CAST(first_at AS VARCHAR) AS session_key
FROM ordered
WHERE coalesce(pause > 1800000000, true)
UNION ALL
SELECT participant, since_entry < 0, min(since_entry), session_key
FROM named
WHERE session_key IS NOT NULL
GROUP BY 1, 2, 4
