-- One row per week, counted from 0, or -1 for rows with no time: a count and a checksum of its rows.
SELECT CASE WHEN time_us IS NULL THEN -1 ELSE {{ week }} END, count(*), sum(CAST(hash({{ columns }}, problem) % 1000000007 AS BIGINT))
FROM log_rows
GROUP BY 1
ORDER BY 1
