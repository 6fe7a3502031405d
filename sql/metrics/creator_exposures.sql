-- The counts that the measure is computed from.
SELECT variant, creator, count(*) AS n
FROM exposures
JOIN user_draws USING (participant)
WHERE since_entry >= 0 AND draw <= {{ sample_size }} AND {{ users }}
GROUP BY 1, 2
