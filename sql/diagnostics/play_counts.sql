-- One row per arm: its plays since entry, and those with no click, with no seconds and with no share watched.
SELECT arm, count(*), count(CASE WHEN NOT clicked THEN 1 END), count(*) - count(seconds), count(*) - count(watch_pct)
FROM credited_plays
JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
WHERE since_entry >= 0
GROUP BY arm
