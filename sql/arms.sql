-- One row per experiment and variant in the analysis. `arm` is a whole-number key for the pair.
SELECT CAST(row_number() OVER (ORDER BY experiment, variant) AS INTEGER) AS arm, experiment, variant
FROM entries
WHERE excluded IS NULL
GROUP BY experiment, variant
