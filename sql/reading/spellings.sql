-- One row per spelling of an id, with the id that it means and a key that sorts as that does.
SELECT
    spelled_{{ kind }},
    {{ kind }}_id AS meant_{{ kind }},
    CASE WHEN {{ kind }}_id IS NULL THEN 0 ELSE CAST(dense_rank() OVER (ORDER BY {{ kind }}_id) AS INTEGER) END AS {{ kind }}_key
FROM (
    SELECT {{ kind }}_id AS spelled_{{ kind }}, {{ cleaned }} AS {{ kind }}_id
    FROM (SELECT DISTINCT {{ kind }}_id FROM {{ rows }}) AS ids
) AS cleaned
