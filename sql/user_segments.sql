-- One row per participant: each segment's value at entry, or on the nearest row that has one (an earlier row first).
WITH entry_events AS (
    -- Two plain conditions let the engine join on the time. `since_entry = 0` would say the same, more slowly.
    SELECT * FROM user_events WHERE time_us = entered_us
    UNION ALL
    SELECT * FROM user_events WHERE time_us IS NULL
),
at_entry AS (
    SELECT participant, /*<at_entry>*/ count(*) AS entry_rows /*</>*/
    FROM entry_events
    GROUP BY participant
),
lacking AS (
    SELECT participant FROM participants LEFT JOIN at_entry USING (participant) WHERE /*<lacking>*/ false /*</>*/
),
nearest AS (
    SELECT participant, /*<nearest>*/ min(entry_distance) AS entry_distance /*</>*/
    FROM (
        SELECT *, CASE WHEN since_entry < 0 THEN '0' ELSE '1' END || lpad(CAST(abs(since_entry) AS VARCHAR), 19, '0') AS entry_distance
        FROM user_events
        WHERE participant IN (SELECT participant FROM lacking)
    ) AS others
    GROUP BY participant
)
SELECT participant, /*<segments>*/ entry_rows /*</>*/
FROM participants
LEFT JOIN at_entry USING (participant)
LEFT JOIN nearest USING (participant)
