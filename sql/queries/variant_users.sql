-- One row per experiment and variant label: the users seen with it.
SELECT events.experiment, variant, count(DISTINCT user_id)
FROM events
JOIN settings ON events.experiment = settings.experiment
WHERE variant IS NOT NULL AND coalesce(time_us < end_us, true) AND /*<experiments>*/ true /*</>*/
GROUP BY 1, 2
