-- One row: of the items with several values in a column, the share on which those agree.
WITH items AS (
    SELECT {{ agree }} AS agrees
    FROM numbered_rows
    WHERE problem IS NULL AND {{ condition }} AND item_key IS NOT NULL AND {{ value }} IS NOT NULL
    GROUP BY item_key
    HAVING count(*) > 1
)
SELECT coalesce(avg(CASE WHEN agrees THEN 1e0 ELSE 0e0 END), 1) FROM items
