-- One row per impression since entry that earned a response, with the levels of that impression.
WITH earning AS (
    SELECT participant, since_entry, item_key, position, impression_id, {{ levels }}
    FROM shown
    SEMI JOIN outcomes ON shown.participant = outcomes.participant AND since_entry = shown_at
        AND shown.item_key IS NOT DISTINCT FROM outcomes.item_key
    WHERE since_entry >= 0
    GROUP BY 1, 2, 3, 4, 5
)
SELECT outcomes.*, {{ names }}
FROM outcomes
JOIN earning
    ON outcomes.participant = earning.participant
    AND shown_at = since_entry
    AND outcomes.item_key IS NOT DISTINCT FROM earning.item_key
    AND outcomes.position IS NOT DISTINCT FROM earning.position
    AND outcomes.impression_id IS NOT DISTINCT FROM earning.impression_id
