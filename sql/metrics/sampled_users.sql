-- One row per participant in a sample of each variant as large as the smallest, dealt into at most 20 groups.
SELECT participant, arm AS sampled_arm, CAST(draw % least(sample_size, 20) AS INTEGER) AS user_group
FROM (SELECT participant, arm, draw, {{ sample_size }} AS sample_size FROM {{ user_draws }} WHERE entry_phase = {{ phase }}) AS drawn
WHERE draw <= sample_size
