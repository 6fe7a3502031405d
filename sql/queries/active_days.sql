-- One row per arm and day: the users who had each kind of event.
SELECT arm, event_day, /*<kinds>*/ count(nullif(all_events, 0)) /*</>*/
FROM user_days
JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
WHERE event_age >= 0
GROUP BY 1, 2
