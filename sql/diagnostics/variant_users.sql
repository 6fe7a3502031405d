-- One row per experiment and variant label: the users seen with it.
SELECT experiment, variant, count(DISTINCT user_key)
FROM facts
JOIN settings USING (experiment)
WHERE variant IS NOT NULL AND coalesce(time_us < end_us, true) AND experiment IN ({{ experiments | literals }})
GROUP BY 1, 2
