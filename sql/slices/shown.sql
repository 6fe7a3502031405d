-- One row per impression since entry, with some of the log's columns that `shown` lacks.
SELECT
    participant, since_entry, event_day, item_key, position, impression_id
    {%- for column in columns %}, {{ column.logged }} AS {{ column.sql }}{% endfor +%}
FROM user_events
WHERE event = 'impression' AND since_entry >= 0
