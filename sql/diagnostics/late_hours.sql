-- One row, over the week before an experiment's last day: its rows, those in the hours that the last day lacks, and the first.
SELECT count(*), count(CASE WHEN (end_us - time_us - 1) % 86400000000 + 1 < silence_us THEN 1 END), min(time_us)
FROM events
CROSS JOIN (SELECT {{ end }} AS end_us, {{ silence }} AS silence_us) AS last_day
WHERE time_us BETWEEN end_us - 691200000000 AND end_us - 86400000001
