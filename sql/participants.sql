-- One row per user and experiment in the analysis. `participant` is a whole-number key for the pair.
SELECT
    CAST(row_number() OVER (ORDER BY experiment, user_id) AS INTEGER) AS participant,
    experiment, user_id, variant, unit_id, entered_us, end_us, assigned_us, arm
FROM entries
JOIN arms USING (experiment, variant)
WHERE excluded IS NULL
