-- One row per experiment and day: the users assigned, those of them with no known time, and the first assignment.
SELECT
    experiment,
    {{ day }},
    count(*),
    count(CASE WHEN entry_is_guessed THEN 1 END),
    min(coalesce(nullif(assigned_us, 0), entered_us))
FROM entries
WHERE standing NOT IN ('filtered', 'set_aside', 'outside', 'untriggered')
GROUP BY 1, 2
ORDER BY 1, 2
