-- One row per column: how its text reads as numbers. The columns are those of `Spelling`, in its order.
-- A number that is written plainly, and cannot be read in two ways, stands as one of three, which spares the patterns.
WITH cast_cells AS (
    SELECT place, cell, TRY_CAST(cell AS DOUBLE) AS number
    FROM (
        SELECT * FROM (SELECT {{ columns }} FROM {{ rows }}) AS every_row
        WHERE coalesce({{ places }}, NULL) IS NOT NULL
    ) AS cells
    UNPIVOT (cell FOR place IN ({{ places }}))
),
spellings AS (
    SELECT
        place,
        CASE
            WHEN NOT coalesce(abs(number) < 1e15, false) THEN cell
            WHEN contains(cell, '_') OR cell >= '00' AND cell < '1' OR cell LIKE '%.___' AND abs(number) >= 1 THEN cell
            WHEN number <> floor(number) THEN CASE WHEN contains(cell, '.') THEN '0.5' ELSE cell END
            WHEN contains(cell, '.') THEN cell
            WHEN number IN (0, 1) THEN '1'
            ELSE '2'
        END AS spelled,
        count(*) AS n
    FROM cast_cells
    GROUP BY 1, 2
),
parsed AS (
    SELECT
        *,
        {{ amount }} AS amount,
        {{ blank }} AS blank,
        {{ either }} AS either,
        {{ point }} AS point,
        {{ comma }} AS comma
    FROM spellings
)
SELECT
    place,
    sum(CASE WHEN NOT blank THEN n ELSE 0 END),
    sum(CASE WHEN {{ plain }} IS NULL OR either THEN n ELSE 0 END),
    sum(CASE WHEN amount IS NULL AND NOT blank THEN n ELSE 0 END),
    sum(CASE WHEN amount IS NOT NULL AND point AND (NOT comma OR contains(spelled, '$') AND either) THEN n ELSE 0 END),
    sum(CASE WHEN amount IS NOT NULL AND comma AND NOT point THEN n ELSE 0 END),
    max(CASE WHEN either THEN {{ bare }} END),
    count(CASE WHEN amount <> floor(amount) OR abs(amount) > 1e15 OR either THEN 1 END) = 0,
    count(CASE WHEN amount NOT IN (0, 1) THEN 1 END) = 0,
    sum(CASE WHEN lower(spelled) IN ({{ words }}) THEN n ELSE 0 END),
    sum(CASE WHEN regexp_matches(spelled, '^0[0-9]') THEN n ELSE 0 END)
FROM parsed
GROUP BY place
