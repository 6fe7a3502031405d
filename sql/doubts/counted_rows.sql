-- One row per arm and event other than an impression: its rows since entry, their users, and their net revenue.
-- The events that the settings call activity go by their logged names.
SELECT
    arm, coalesce(activity_name, event), count(*), count(DISTINCT participant),
    coalesce(sum(CAST(CASE event WHEN 'purchase' THEN revenue WHEN 'refund' THEN -revenue END AS DECIMAL(38, 12))), 0)
FROM actions
WHERE since_entry >= 0 AND event NOT IN ('assignment', 'profile')
GROUP BY 1, 2
