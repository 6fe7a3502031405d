-- One row per impression of a participant. Most of a log is impressions, so this keeps little but whole numbers.
SELECT participant, since_entry, event_day, event_age, item_key, position, impression_id, arm /*<levels>*/ /*</>*/
FROM user_events
LEFT JOIN item_keys USING (item_id)
WHERE event = 'impression'
