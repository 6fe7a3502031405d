-- One row per arm and event other than an impression: its rows since entry, their users, and their net revenue.
SELECT
    arm, event, count(*), count(DISTINCT participant),
    coalesce(sum(CAST(CASE event WHEN 'purchase' THEN revenue WHEN 'refund' THEN -revenue END AS DECIMAL(38, 12))), 0)
FROM actions
JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
WHERE since_entry >= 0 AND event NOT IN ('assignment', 'profile')
GROUP BY 1, 2
