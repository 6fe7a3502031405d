-- One row: the events of participants, other than refunds, since entry and before it.
SELECT coalesce(sum(CASE WHEN since_entry >= 0 THEN events END), 0), coalesce(sum(CASE WHEN since_entry < 0 THEN events END), 0)
FROM (
    SELECT since_entry, impressions AS events FROM showings
    UNION ALL
    SELECT since_entry, 1 FROM actions WHERE event <> 'refund'
) AS counted
