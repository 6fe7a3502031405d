-- One row per participant: each column's value at entry, or on the nearest row that has one (an earlier row first),
-- and whether it has had another since.
WITH own_rows AS (
    SELECT participant, /*<own_rows>*/ count(*) AS entry_rows /*</>*/
    FROM user_events
    WHERE since_entry >= 0
    GROUP BY participant
),
lacking AS (
    SELECT participant FROM participants LEFT JOIN own_rows USING (participant) WHERE /*<lacking>*/ false /*</>*/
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
LEFT JOIN own_rows USING (participant)
LEFT JOIN nearest USING (participant)
