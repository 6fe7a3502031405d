-- One row for each of the participants who lie furthest from a metric's value, the furthest first.
-- Likely bots are a doubt of their own.
WITH distances AS (
    SELECT participant, arm, {{ x }} AS x, abs(CAST({{ x }} AS DOUBLE) - {{ value }} * ({{ y }})) AS distance
    FROM user_facts
    WHERE experiment = {{ experiment | literal }}{{ " AND participant NOT IN (SELECT participant FROM likely_bots)" if has_bots else "" }}
)
SELECT participant, arm, distance
FROM distances
WHERE distance IS NOT NULL AND (SELECT count(nullif(x, 0)) FROM distances) >= {{ fewest }}
ORDER BY distance DESC, participant
LIMIT {{ most }}
