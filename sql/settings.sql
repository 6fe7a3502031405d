-- One row per experiment: its start and end, and the log's, in microseconds since 1970. Only users first assigned from
-- `entry_start_us` to `entry_end_us` count. Where users change variant between phases, each phase is an `entry_period`.
/*<settings>*/
SELECT
    experiment, 0 AS entry_period, 0 AS start_us, 4611686018427387904 AS end_us,
    0 AS entry_start_us, 4611686018427387904 AS entry_end_us, log_start_us, log_end_us,
    true AS keep_early_assignments, false AS needs_trigger
FROM (SELECT DISTINCT experiment FROM events) AS experiments
CROSS JOIN (SELECT min(time_us) AS log_start_us, max(time_us) AS log_end_us FROM events WHERE event <> 'refund') AS span
/*</>*/
