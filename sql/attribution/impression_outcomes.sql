-- One row per impression since entry, with all its columns and whether it earned a click.
-- Of impressions that are alike in item, time, position and id, one takes the click.
SELECT
    shown.*,
    coalesce(outcomes.clicked, false) AND row_number() OVER (
        PARTITION BY shown.participant, shown.item_key, since_entry, shown.position, shown.impression_id
        ORDER BY {{ tie_break }}
    ) = 1 AS earned_click
FROM user_events AS shown
LEFT JOIN outcomes
    ON shown.participant = outcomes.participant
    AND since_entry = shown_at
    AND shown.item_key IS NOT DISTINCT FROM outcomes.item_key
    AND shown.position IS NOT DISTINCT FROM outcomes.position
    AND shown.impression_id IS NOT DISTINCT FROM outcomes.impression_id
WHERE event = 'impression' AND since_entry >= 0
