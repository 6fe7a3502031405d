-- One row per experiment: its start and end, and the log's, in microseconds since 1970.
/*<settings>*/
SELECT experiment, 0 AS start_us, 4611686018427387904 AS end_us, log_start_us, log_end_us, true AS keep_early_assignments
FROM (SELECT DISTINCT experiment FROM events) AS experiments
CROSS JOIN (SELECT min(time_us) AS log_start_us, max(time_us) AS log_end_us FROM events WHERE event <> 'refund') AS span
/*</>*/
