-- One row per experiment and standing in `entries`: its users.
SELECT experiment, standing, count(*) FROM entries GROUP BY 1, 2
