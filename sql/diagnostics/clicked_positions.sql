-- One row per arm and position, up to 50: the impressions since entry that earned a click.
SELECT arm, position, count(*)
FROM outcomes
JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
WHERE shown_at >= 0 AND clicked AND position BETWEEN 0 AND 50
GROUP BY 1, 2
