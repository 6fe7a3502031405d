-- The log with whole numbers for its ids. Every later view reads `facts`, or something smaller.
-- As printed, these views start from a table named `events`. A run has the keys from reading the files, and makes
-- both `facts` and `events` by events.sql.

CREATE VIEW user_keys AS
-- One row per user. `user_key` is a whole number that sorts as their id does.
SELECT CAST(row_number() OVER (ORDER BY user_id) AS INTEGER) AS user_key, user_id
FROM events
GROUP BY user_id;

CREATE VIEW item_keys AS
-- One row per item. `item_key` is a whole number that sorts as its id does.
SELECT CAST(row_number() OVER (ORDER BY item_id) AS INTEGER) AS item_key, item_id
FROM events
WHERE item_id IS NOT NULL
GROUP BY item_id;

CREATE VIEW facts AS
-- One row per usable event, with its keys.
SELECT events.*, user_key, item_key
FROM events
JOIN user_keys ON events.user_id = user_keys.user_id
LEFT JOIN item_keys ON events.item_id = item_keys.item_id;

CREATE VIEW log_span AS
-- One row: the log's first and last time. Refunds are exported apart and run on, so they do not show how far it goes.
SELECT
    coalesce(min(time_us), 0) AS log_start_us,
    coalesce(max(CASE WHEN event <> 'refund' THEN time_us END), max(time_us), 0) AS log_end_us
FROM facts;
