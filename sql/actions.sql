-- One row per event of a participant that is no impression.
SELECT participant, since_entry, event_day, event_age, item_key, impression_id, event, watch_pct, revenue, order_id, slot, arm
FROM user_events
LEFT JOIN item_keys USING (item_id)
WHERE event <> 'impression'
