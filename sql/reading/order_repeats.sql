-- One row: why orders have several rows. After the count of those, the columns are those of `RepeatProfile`.
WITH paid AS (
    SELECT
        user_id, order_id, slot, slots, time_us, revenue,
        {{ product }} AS product,
        coalesce(CAST(time_us AS VARCHAR), '') || '|' || coalesce(CAST(revenue AS VARCHAR), '') AS payment,
        {{ others }} AS other_cells
    FROM order_rows
    WHERE event = 'purchase' AND order_id IS NOT NULL AND NOT {{ unpaid }}
),
products AS (
    SELECT
        user_id, order_id,
        count(*) AS row_count, max(slots) AS slots, min(revenue) AS least_paid, max(revenue) AS most_paid,
        count(DISTINCT time_us) AS times,
        count(DISTINCT CASE WHEN revenue IS NOT NULL THEN payment END) AS priced_payments,
        count(DISTINCT payment) AS payments,
        count(DISTINCT payment || other_cells) AS versions
    FROM paid
    GROUP BY user_id, order_id, product, slot
),
orders AS (
    SELECT
        count(*) > 1 AND max(slots) = 1 AS several_products,
        sum(row_count) > 1 AS repeats,
        min(least_paid) AS least_paid, max(most_paid) AS most_paid,
        bool_or(priced_payments > times) AS at_once,
        bool_or(least_paid <> most_paid) AS amounts_differ,
        bool_or(versions > payments) AS alike
    FROM products
    GROUP BY user_id, order_id
)
SELECT
    count(CASE WHEN repeats THEN 1 END),
    count(CASE WHEN several_products THEN 1 END),
    count(CASE WHEN several_products AND least_paid = most_paid THEN 1 END),
    count(CASE WHEN at_once THEN 1 END),
    count(CASE WHEN amounts_differ AND NOT at_once THEN 1 END),
    count(CASE WHEN alike THEN 1 END),
    coalesce(min(least_paid) = max(most_paid), true)
FROM orders
