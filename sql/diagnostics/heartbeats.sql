-- One row per arm, of its plays since entry: their mean seconds, their usual heartbeat, the share of the longer ones that
-- have a short last row, and their mean seconds in jumps.
WITH played AS (
    SELECT arm, seconds, beats, least_beat, jumps
    FROM plays
    JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
    WHERE since_entry >= 0 AND seconds IS NOT NULL
),
usual AS (
    SELECT arm, quantile_cont(CASE WHEN beats > 2 THEN seconds / beats END, 0.5) AS beat FROM played GROUP BY arm
)
SELECT
    arm,
    CAST(sum(CAST(seconds AS DECIMAL(18, 6))) AS DOUBLE) / count(*),
    coalesce(min(beat), 0),
    count(CASE WHEN beats > 1 AND least_beat < 0.7 * beat THEN 1 END) / CAST(greatest(count(CASE WHEN beats > 1 THEN 1 END), 1) AS DOUBLE),
    CAST(coalesce(sum(jumps), 0) AS DOUBLE) / count(*)
FROM played
JOIN usual USING (arm)
GROUP BY arm
HAVING count(*) >= 100
