-- One row: the events of participants, other than refunds, since entry and before it.
SELECT count(CASE WHEN since_entry >= 0 THEN 1 END), count(CASE WHEN since_entry < 0 THEN 1 END)
FROM (SELECT since_entry FROM shown UNION ALL SELECT since_entry FROM actions WHERE event <> 'refund') AS counted
