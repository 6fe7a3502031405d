-- One row per arm and whole percent: the clicked impressions that were watched that far and no further.
SELECT arm, floor(watch_pct), count(*)
FROM outcomes
JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
WHERE shown_at >= 0 AND clicked AND watch_pct IS NOT NULL
GROUP BY 1, 2
