-- One row: how many rows repeat another in every column. Rows with an event_id are already distinct.
SELECT {{ sums }}
FROM (
    SELECT time_us, max(experiment) AS named, count(*) - 1 AS repeats
    FROM log_rows
    WHERE problem IS NULL AND slot = 1 AND event_id IS NULL AND {{ users }}
    GROUP BY {{ columns }}
) AS alike
