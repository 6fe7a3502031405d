-- One row per experiment: the users for whom no row names a unit.
SELECT experiment, count(CASE WHEN unit_id = 'user ' || user_id THEN 1 END) FROM participants GROUP BY experiment
