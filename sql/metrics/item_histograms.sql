-- One row per variant, group of users, and count of an item in all groups and in this one: how many such items there
-- are, and for how many of them this is the first group.
WITH counts AS (
    {{ counts }}
),
totals AS (
    SELECT variant, {{ item }}, sum(n) AS total, min(user_group) AS first_group FROM counts GROUP BY 1, 2
)
SELECT variant, user_group, total, n, count(*), count(CASE WHEN user_group = first_group THEN 1 END)
FROM counts
JOIN totals USING (variant, {{ item }})
GROUP BY 1, 2, 3, 4
