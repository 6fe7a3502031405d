-- One row per experiment and name of an assignment event: the users who have it.
SELECT experiment, event_name, count(DISTINCT user_key) FROM facts WHERE event = 'assignment' GROUP BY 1, 2
