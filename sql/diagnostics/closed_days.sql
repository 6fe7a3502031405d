-- One row per arm and day since entry, up to 60: the users for whom that is the last day whose window has closed.
SELECT arm, least(followed_us // 86400000000 - 1, 60), count(*) FROM user_facts GROUP BY 1, 2
