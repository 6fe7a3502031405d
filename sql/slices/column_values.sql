-- One row: the users with a value of a column, those who had another too, those whose value was known at entry, and
-- those who share theirs with nobody.
SELECT
    coalesce(sum(users), 0), coalesce(sum(changed), 0), coalesce(sum(known), 0), count(CASE WHEN users = 1 THEN 1 END)
FROM (
    SELECT count(*) AS users, count(CASE WHEN {{ varies }} THEN 1 END) AS changed, count(CASE WHEN {{ known }} THEN 1 END) AS known
    FROM {{ users }}
    WHERE {{ value }} IS NOT NULL
    GROUP BY {{ value }}
) AS column_values
