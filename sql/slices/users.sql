-- One row per participant in a slice. Each level is an experiment of its own, with its own arms and draws.
WITH chosen AS (
    SELECT participant, variant, entry_phase, {{ level }} AS user_level, {{ place }} AS variant_place
    FROM {{ users }}
    WHERE {{ where }}
)
SELECT
    participant,
    'level ' || CAST(user_level AS VARCHAR) AS experiment,
    CAST(user_level * {{ variants }} + variant_place AS INTEGER) AS arm,
    entry_phase,
    dense_rank() OVER (PARTITION BY user_level, variant_place, entry_phase ORDER BY draw) AS draw,
    user_level
FROM chosen
JOIN (SELECT participant, draw FROM user_draws) AS drawn USING (participant)
