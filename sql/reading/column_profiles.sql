-- One row per column of a table that has any value. The columns are those of `Profile`, in its order.
WITH counted AS (
    SELECT place, trim(cell) AS cell, count(*) AS n
    FROM (SELECT {{ columns }} FROM {{ rows }}) AS cells
    UNPIVOT (cell FOR place IN ({{ places }}))
    WHERE trim(cell) NOT IN ({{ missing }})
    GROUP BY 1, 2
),
judged AS (
    SELECT
        *,
        TRY_CAST(regexp_replace(cell, '[$€£%, ]', '', 'g') AS DOUBLE) AS number,
        regexp_matches(lower(cell), '^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}([ t,]|$)|^[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]')
            OR regexp_matches(lower(cell), '(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z.]*[- /,]+[0-9]{1,2}')
            AS is_date
    FROM counted
)
SELECT
    place, sum(n), count(*), min(n), max(n),
    sum(CASE WHEN is_date THEN n ELSE 0 END) / sum(n),
    sum(CASE WHEN regexp_matches(cell, '^[0-9]{1,2}:[0-9]{2}') THEN n ELSE 0 END) / sum(n),
    sum(CASE WHEN number IS NOT NULL THEN n ELSE 0 END) / sum(n),
    coalesce(bool_and(number = floor(number)), true),
    coalesce(sum(number * n) / sum(CASE WHEN number IS NOT NULL THEN n END), 0),
    min(cell, 12),
    arg_max(cell, (n, cell))
FROM judged
GROUP BY place
