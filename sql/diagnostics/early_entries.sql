-- One row per experiment: the share of its users who entered over a week before the log's first event.
SELECT experiment, count(CASE WHEN entered_us < first_us - 604800000000 THEN 1 END) / count(*)
FROM participants
CROSS JOIN (SELECT min(time_us) AS first_us FROM events WHERE event <> 'assignment') AS log
GROUP BY experiment
