-- One row, for a sample of users: the median and ninth decile of the time watched, and of the duration; and the median,
-- 99th percentile and count of the one over the other.
WITH lengths AS (
    SELECT nullif({{ seconds }}, 0) AS watched_for, {{ duration }} AS lasts
    FROM numbered_rows
    {% if reads_items %}
    LEFT JOIN item_columns ON item_id = listed_item
    {% endif %}
    WHERE problem IS NULL AND user_key % {{ stride }} = 0 AND {{ is_watch }}
)
SELECT
    quantile_cont(watched_for, 0.5), quantile_cont(watched_for, 0.9), quantile_cont(lasts, 0.5), quantile_cont(lasts, 0.9),
    quantile_cont(watched_for / lasts, 0.5), quantile_cont(watched_for / lasts, 0.99), count(watched_for / lasts)
FROM lengths
