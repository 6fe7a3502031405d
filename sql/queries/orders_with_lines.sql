-- The orders whose repeated rows differ, and so may be lines of the order and no duplicates.
SELECT count(*)
FROM (
    SELECT order_id
    FROM log_rows
    WHERE event = 'purchase' AND order_id IS NOT NULL AND coalesce(problem, 'duplicate') = 'duplicate'
    GROUP BY order_id, item_id, slot
    HAVING count(DISTINCT revenue) > 1 OR count(DISTINCT /*<product>*/ item_id /*</>*/) > 1
) AS orders
