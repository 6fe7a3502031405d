-- One row per participant: their unit, its size, and the block of units that it is dealt into.
SELECT
    participant, arm, entry_phase, draw AS unit_key, {{ block }} AS block,
    {{ size }} AS unit_users
FROM user_draws {{ special }}
