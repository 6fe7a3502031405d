-- One row per participant: their totals since entry and, named pre_, before it. Every metric is a ratio of two sums
-- of these. `followed_us` is how long the log goes on after their entry.
WITH since_entry AS (
    SELECT
        participant,
        /*<since_entry>*/ impressions /*</>*/
    FROM user_totals
    WHERE NOT pre
),
before_entry AS (
    SELECT
        participant,
        true AS has_history,
        /*<before_entry>*/ impressions AS pre_impressions /*</>*/
    FROM user_totals
    WHERE pre
)
SELECT
    *,
    /*<entry_day>*/ CAST(entered_us // 86400000000 AS INTEGER) /*</>*/ AS entry_day,
    least(log_end_us, end_us) - entered_us AS followed_us
FROM participants
CROSS JOIN (SELECT max(log_end_us) AS log_end_us FROM settings) AS horizon
LEFT JOIN since_entry USING (participant)
LEFT JOIN before_entry USING (participant)
LEFT JOIN user_segments USING (participant)
ORDER BY participant
