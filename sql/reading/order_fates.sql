-- One row per line of an order: whether it was never paid, and how much of it went back with no refund event.
-- A line is a product at an amount. Its last row decides, and of two at one time a cancellation does.
-- A later row with an amount that no line has speaks of all the lines of its product.
WITH marked AS (
    SELECT
        user_id, order_id, time_us, event = 'refund' AS is_refund, is_reversal,
        {{ product }} AS product,
        {{ line }} AS order_line,
        {{ has_product }} AS has_product,
        coalesce(revenue, 0) <> 0 AS has_amount,
        {{ cancelled }} AS cancelled,
        {{ failed }} AS failed,
        {{ returned }} AS returned
    FROM order_rows
    WHERE order_id IS NOT NULL AND NOT (event = 'refund' AND {{ void }})
),
lines AS (
    SELECT
        user_id, order_id, product, order_line,
        min(time_us) AS first_us,
        bool_or(has_product) AS has_product,
        bool_or(has_amount) AS has_amount,
        max(CASE WHEN NOT is_refund THEN 1 ELSE 0 END) AS ordered,
        max(CASE WHEN is_refund THEN 1 ELSE 0 END) AS has_refund,
        max(CASE WHEN NOT (is_refund OR cancelled OR failed) THEN time_us END) AS paid_us,
        max(
            CASE
                WHEN cancelled AND (is_reversal OR NOT is_refund) THEN time_us + 1
                WHEN failed AND NOT is_refund THEN time_us
            END
        ) AS unpaid_us,
        max(CASE WHEN NOT is_refund THEN returned END) AS returned
    FROM marked
    GROUP BY 1, 2, 3, 4
),
-- A row that names no product speaks of the whole order, if it has no amount or the other rows name products.
scoped AS (
    SELECT
        *,
        ordered = 1 AND NOT has_product
            AND (NOT has_amount OR max(CASE WHEN has_product THEN 1 ELSE 0 END) OVER whole_order = 1) AS speaks_for_all,
        CASE WHEN ordered = 0 THEN NULL WHEN NOT has_amount THEN unpaid_us WHEN paid_us IS NULL THEN first_us END
            AS product_unpaid_us,
        max(has_refund) OVER whole_order = 1 AS order_has_refund
    FROM lines
    WINDOW whole_order AS (PARTITION BY user_id, order_id)
),
judged AS (
    SELECT
        *,
        paid_us IS NULL
            OR coalesce(unpaid_us > paid_us, false)
            OR coalesce(max(product_unpaid_us) OVER (PARTITION BY user_id, order_id, product) > paid_us, false)
            OR coalesce(max(CASE WHEN speaks_for_all THEN unpaid_us END) OVER whole_order > paid_us, false) AS unpaid
    FROM scoped
    WINDOW whole_order AS (PARTITION BY user_id, order_id)
)
SELECT
    user_id AS fated_user, order_id AS fated_order, order_line AS fated_line,
    -- The refund of an order that was never paid takes nothing back.
    CASE
        WHEN ordered = 1 THEN unpaid
        ELSE max(ordered) OVER whole_order = 1 AND max(CASE WHEN unpaid THEN 0 ELSE 1 END) OVER whole_order = 0
    END AS line_is_unpaid,
    CASE WHEN NOT order_has_refund THEN returned END AS line_returned
FROM judged
WINDOW whole_order AS (PARTITION BY user_id, order_id)
