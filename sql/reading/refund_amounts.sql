-- One row per order and item that is refunded with no amount: each such row's share of what was paid.
-- A refund that names no item, or whose order names none, is for the whole order.
WITH refunded AS (
    SELECT user_id, order_id, coalesce(item_id, '') AS item_id, count(*) AS refund_rows
    FROM numbered_rows
    WHERE event = 'refund' AND revenue IS NULL AND {{ usable }}
    GROUP BY 1, 2, 3
),
paid AS (
    SELECT user_id, order_id, item_id AS paid_item, CAST({{ paid }} AS DECIMAL(38, 12)) AS amount
    FROM numbered_rows
    WHERE event = 'purchase' AND {{ usable }}
),
shared AS (
    SELECT *, sum(refund_rows) OVER (PARTITION BY user_id, order_id) AS order_rows FROM refunded
)
SELECT
    user_id AS buyer, order_id AS refunded_order, item_id AS refunded_item,
    sum(CAST(amount / CASE WHEN item_id = paid_item THEN refund_rows ELSE order_rows END AS DECIMAL(38, 12))) AS refunded
FROM shared
JOIN paid USING (user_id, order_id)
WHERE item_id = '' OR paid_item IS NULL OR item_id = paid_item
GROUP BY 1, 2, 3
