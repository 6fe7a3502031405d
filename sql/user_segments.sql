-- One row per participant: each column's value at entry, or on the nearest row that has one (an earlier row first),
-- whether it has had another since, and whether that value was known by the time of entry.
WITH seen AS (
    SELECT DISTINCT participant, since_entry = 0 AS at_entry /*<columns>*/ /*</>*/ FROM user_events WHERE /*<rows>*/ since_entry >= 0 /*</>*/
),
own_rows AS (
    SELECT participant, /*<own_rows>*/ bool_or(at_entry) AS has_entry_row /*</>*/ FROM seen GROUP BY participant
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
SELECT participant /*<segments>*/ /*</>*/
FROM participants
LEFT JOIN own_rows USING (participant)
LEFT JOIN nearest USING (participant)
