-- One row per unit, variant and minute in which a row has both.
SELECT unit, variant, (time_us + {{ shift }}) // 60000000 AS tick, count(*) AS n
FROM (SELECT {{ unit }} AS unit, variant, time_us FROM unfolded_rows WHERE problem IS NULL) AS usable
WHERE unit IS NOT NULL AND variant IS NOT NULL AND time_us IS NOT NULL
GROUP BY 1, 2, 3
