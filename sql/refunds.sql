-- One row per refund. `ordered_us` and `ordered_in` are its order's time and experiment, if the log has that order.
WITH sales AS (
    -- Engines apply a range as they scan, and a list only afterwards.
    SELECT * FROM events WHERE event BETWEEN 'purchase' AND 'refund'
),
refund_events AS (
    SELECT * FROM sales WHERE event = 'refund'
),
orders AS (
    SELECT user_id AS buyer, order_id AS refunded_order, min(time_us) AS ordered_us, min(experiment) AS ordered_in
    FROM sales
    WHERE event = 'purchase' AND order_id IN (SELECT order_id FROM refund_events)
    GROUP BY user_id, order_id
)
SELECT refund_events.*, ordered_us, ordered_in
FROM refund_events
LEFT JOIN orders ON order_id = refunded_order AND user_id = buyer
