-- One row per arm and phase: its units, its users, and the sum of the squares of its units' users.
SELECT arm, entry_phase, count(DISTINCT unit_key), count(*), sum(unit_users)
FROM unit_blocks
GROUP BY 1, 2
