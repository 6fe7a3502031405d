-- One row per impression that earned a response, with its columns of `slice_shown`.
-- Of impressions that are alike in item, time, position and id, one takes the credit.
SELECT
    participant AS earner, since_entry AS earned_at, item_key AS earning_item, position AS earning_position,
    impression_id AS earning_id, {{ names }}
FROM slice_shown
SEMI JOIN outcomes ON slice_shown.participant = outcomes.participant AND since_entry = shown_at
    AND slice_shown.item_key IS NOT DISTINCT FROM outcomes.item_key
QUALIFY row_number() OVER (PARTITION BY participant, since_entry, item_key, position, impression_id ORDER BY {{ names }}) = 1
