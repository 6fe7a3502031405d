-- One row per experiment and day: the users assigned, those of them with no known time, and the first assignment.
SELECT
    experiment,
    /*<day>*/ entered_us // 86400000000 /*</>*/,
    count(*),
    count(CASE WHEN entry_is_guessed THEN 1 END),
    min(coalesce(nullif(assigned_us, 0), entered_us))
FROM entries
WHERE coalesce(excluded, '') NOT IN ('user filtered out', 'variant set aside', 'user outside the entry window', 'user never triggered')
GROUP BY 1, 2
ORDER BY 1, 2
