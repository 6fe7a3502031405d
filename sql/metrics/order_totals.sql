-- One row per experiment, variant and day: the orders, their revenue net of refunds, and the rows read.
SELECT
    experiment, variant, {{ day }},
    count(DISTINCT CASE WHEN event = 'purchase' THEN user_id || '|' || order_id END)
        + count(CASE WHEN event = 'purchase' AND order_id IS NULL AND slot = 1 THEN 1 END),
    sum(CAST(CASE event WHEN 'purchase' THEN revenue WHEN 'refund' THEN -revenue END AS DECIMAL(38, 12))),
    count(CASE WHEN slot = 1 THEN 1 END)
FROM events
GROUP BY 1, 2, 3
