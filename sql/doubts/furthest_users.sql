-- One row for each of the participants who lie furthest from a metric's value, the furthest first.
-- Each also has the number of users with a value, and the distance that one in ten of those exceeds.
-- Likely bots are a doubt of their own.
WITH distances AS (
    SELECT participant, arm, {{ x }} AS x, abs(CAST({{ x }} AS DOUBLE) - {{ value }} * ({{ y }})) AS distance
    FROM user_facts
    WHERE experiment = {{ experiment | literal }}{{ " AND participant NOT IN (SELECT participant FROM likely_bots)" if has_bots else "" }}
),
usual AS (
    SELECT count(*) AS with_a_value, quantile_cont(distance, 0.9) AS far FROM distances WHERE x <> 0
)
SELECT participant, arm, distance, with_a_value, far
FROM distances
CROSS JOIN usual
WHERE distance IS NOT NULL
ORDER BY distance DESC, participant
LIMIT {{ most }}
