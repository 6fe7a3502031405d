-- The counts that the measure is computed from.
SELECT variant, item_id, count(*) AS n
FROM sales
JOIN user_draws USING (participant)
JOIN item_keys USING (item_key)
WHERE event = 'purchase' AND since_entry >= 0 AND draw <= {{ sample_size }} AND {{ users }}
GROUP BY 1, 2
