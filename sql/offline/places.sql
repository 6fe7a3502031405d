-- One row per item and position that it may take, when every order of tied items is equally likely (McSherry and Najork,
-- 2008). `share` is the chance of that position. For a hit that is there, `hit` is how many hits the list is expected to
-- have had so far, and `is_first` the chance that it is the list's first.
WITH spread AS (
    SELECT *, unnest(range(1, CAST(least(tied, {{ depth }} - above) AS BIGINT) + 1)) AS turn FROM {{ hits }}
)
SELECT
    *,
    above + turn AS position,
    1 / tied AS share,
    hits_above + 1 + (turn - 1) * (hits_tied - 1) / greatest(tied - 1, 1) AS hit,
    -- The other hits of its tie must all be among the `tied - turn` places below it.
    CASE
        WHEN hits_above > 0 OR hits_tied = 0 OR tied - turn < hits_tied - 1 THEN 0
        ELSE exp(
            lgamma(tied - turn + 1) - lgamma(tied - turn - hits_tied + 2) - lgamma(tied) + lgamma(tied - hits_tied + 1)
        )
    END AS is_first
FROM spread
