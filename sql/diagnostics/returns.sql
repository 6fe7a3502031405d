-- One row per arm and day since entry, up to 60: the users who were active on it, of those for whom it has closed.
SELECT arm, event_age, count(*)
FROM (SELECT DISTINCT participant, event_age FROM user_days WHERE is_active AND event_age BETWEEN 1 AND 60) AS days
JOIN (SELECT participant, arm, followed_us // 86400000000 AS followed_days FROM user_facts) AS users USING (participant)
WHERE event_age < followed_days
GROUP BY 1, 2
