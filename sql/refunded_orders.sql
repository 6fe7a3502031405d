-- One row per order that has a refund: who placed it, when, and in which experiment if its rows name one.
SELECT user_id AS buyer, order_id AS refunded_order, min(time_us) AS ordered_us, min(experiment) AS ordered_in
FROM events
WHERE event = 'purchase' AND order_id IN (SELECT order_id FROM events WHERE event = 'refund')
GROUP BY user_id, order_id
