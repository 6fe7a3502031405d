-- One row per experiment: the buyers with orders in several variants, and all buyers.
SELECT experiment, count(CASE WHEN variants > 1 THEN 1 END), count(*)
FROM (SELECT experiment, count(DISTINCT variant) AS variants FROM events GROUP BY experiment, user_id) AS buyers
GROUP BY experiment
