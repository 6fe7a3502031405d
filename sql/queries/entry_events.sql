-- One row per experiment and name of an assignment event: the users who have it.
SELECT experiment, event_name, count(DISTINCT user_id) FROM events WHERE event = 'assignment' GROUP BY 1, 2
