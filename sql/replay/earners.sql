-- One row per impression that earned a response. Of several that are alike in item, time, position and id, one keeps it.
SELECT
    * EXCLUDE (turn) REPLACE (
        {% for name in rewards %}CASE WHEN turn = 1 THEN reward_{{ name }} ELSE 0 END AS reward_{{ name }}{{ ", " if not loop.last }}{% endfor +%}
    )
FROM (
    SELECT *, row_number() OVER (PARTITION BY earning ORDER BY {{ tie_break }}) AS turn
    FROM ranker_rows
    WHERE earning IS NOT NULL
)
