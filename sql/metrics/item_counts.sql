-- One row per arm, group of sampled users and item or creator: how often they bought it, or were shown it, since entry.
SELECT sampled_arm AS variant, user_group, {{ key }}, count(*) AS n
FROM {{ rows }}
JOIN sampled_users USING (participant)
WHERE since_entry >= 0 AND {{ key }} IS NOT NULL AND {{ condition }}
GROUP BY 1, 2, 3
