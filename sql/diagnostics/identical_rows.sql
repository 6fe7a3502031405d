-- One row per row that others repeat in every column, with their number. Rows with an event_id are already distinct.
SELECT {{ columns }}, min(source) AS source, min(problem) AS problem, count(*) - 1 AS repeats
FROM log_rows
WHERE problem IS NULL AND slot = 1 AND event_id IS NULL AND {{ users }}
GROUP BY {{ compared }}
HAVING count(*) > 1
