-- One row per user and experiment in the analysis. `participant` is a whole-number key for the pair.
SELECT
    CAST(row_number() OVER (ORDER BY experiment, user_id, entry_phase) AS INTEGER) AS participant,
    experiment, user_id, variant, unit_id, entered_us, end_us, assigned_us, arm,
    entry_phase, triggered_us IS NOT NULL AS has_trigger
FROM entries
JOIN arms USING (experiment, variant)
WHERE excluded IS NULL
