-- One row per UTC day, problem, experiment, source and event: its rows, and the first and last of their times.
-- Rows on either side of a cut are counted apart.
SELECT
    CASE WHEN time_us < 0 THEN -1 ELSE time_us // 86400000000 END, problem, experiment, source, event,
    count(*), min(time_us), max(time_us)
FROM {{ rows }}
GROUP BY 1, 2, 3, 4, 5{% for cut in cuts %}, time_us < {{ cut }}{% endfor +%}
