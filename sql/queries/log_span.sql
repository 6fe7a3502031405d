-- One row: the log's first and last time. Refunds are exported apart and run on, so they do not show how far it goes.
SELECT min(time_us), coalesce(max(CASE WHEN event <> 'refund' THEN time_us END), max(time_us)) FROM events
