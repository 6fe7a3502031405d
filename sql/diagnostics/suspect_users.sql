-- One row per user who has two events alike in time, kind and item. Impressions of one moment are not alike if each has
-- its own position, which rules out nearly all of them at little cost.
WITH crowded AS (
    SELECT participant, since_entry FROM showings WHERE impressions > bit_count(position_bits)
),
suspects AS (
    SELECT participant FROM shown JOIN crowded USING (participant, since_entry) GROUP BY participant, since_entry, item_key HAVING count(*) > 1
    UNION ALL
    SELECT participant FROM actions WHERE event <> 'watch' GROUP BY participant, hash(since_entry, event, item_key) HAVING count(*) > 1
    UNION ALL
    SELECT participant FROM plays WHERE has_twins
)
SELECT DISTINCT user_id FROM participants WHERE participant IN (SELECT participant FROM suspects)
