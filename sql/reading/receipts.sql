-- One row per Amplitude sale or receipt that does not count, and why. An SDK's sale is logged, and then its receipt,
-- unless that fails. The receipt stands for the sale. The two need not share their time, so only their numbers are compared.
WITH numbered AS (
    SELECT
        *, dense_rank() OVER (PARTITION BY user_id, is_refund, kind ORDER BY time_us, event_id) AS turn
    FROM (
        SELECT DISTINCT
            user_id, time_us, event_id, receipt, event = 'refund' AS is_refund,
            CASE WHEN receipt IN ('sale', 'own') THEN receipt ELSE 'receipt' END AS kind
        FROM tidy_events
        WHERE receipt IS NOT NULL
    ) AS logged
),
counted AS (
    SELECT
        *,
        {% for kind in ("sale", "own", "receipt") %}
        max(CASE WHEN kind = '{{ kind }}' THEN turn ELSE 0 END) OVER (PARTITION BY user_id, is_refund) AS {{ kind }}s,
        {% endfor %}
        EXISTS (SELECT 1 FROM numbered WHERE receipt = 'verified') AS verifies
    FROM numbered
)
SELECT
    user_id AS receipt_user, time_us AS receipt_us, event_id AS receipt_id, receipt AS receipt_kind,
    kind = 'sale' AND turn > receipts AS has_failed
FROM counted
WHERE (kind = 'sale' AND (turn <= receipts OR verifies))
    -- A sale under the app's own name counts itself, and may have a receipt too.
    OR (kind = 'receipt' AND turn > greatest(sales, receipts - owns))
