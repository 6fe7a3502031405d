-- One row per arm and day: the users who were active, and those who had each kind of event.
SELECT arm, event_day, count(CASE WHEN is_active THEN 1 END), {{ kinds }}
FROM user_days
JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
WHERE event_age >= 0
GROUP BY 1, 2
