-- One row per column and value, among the purchases and among the refunds, for the columns with few values.
-- A row is overtaken if a later one of its order and product has the same amount, or none.
WITH placed AS (
    SELECT *, {{ product }} AS product_key, event = 'refund' AS is_refund FROM order_rows
),
cells AS (
    SELECT
        {{ columns }}, is_refund,
        order_id IS NOT NULL AND (
            time_us < max(time_us) OVER (PARTITION BY user_id, order_id, product_key, is_refund, revenue)
            OR time_us < max(CASE WHEN coalesce(revenue, 0) = 0 THEN time_us END)
                OVER (PARTITION BY user_id, order_id, product_key, is_refund)
        ) AS overtaken
    FROM placed
),
counted AS (
    SELECT place, cell, is_refund, count(*) AS n, count(CASE WHEN overtaken THEN 1 END) AS overtaken_rows
    FROM cells
    UNPIVOT (cell FOR place IN ({{ places }}))
    WHERE length(cell) <= 60
    GROUP BY 1, 2, 3
)
SELECT place, cell, is_refund, n, overtaken_rows = n
FROM counted
WHERE place IN (SELECT place FROM counted GROUP BY place HAVING count(DISTINCT cell) <= 200)
ORDER BY 1, 2, 3
