-- One row per participant in a sample of each variant as large as the smallest, dealt into at most 20 groups.
SELECT participant, CAST(draw % least(sample_size, 20) AS INTEGER) AS user_group
FROM (SELECT participant, draw, /*<sample_size>*/ 1000 /*</>*/ AS sample_size FROM user_draws WHERE entry_phase = /*<phase>*/ 0 /*</>*/) AS drawn
WHERE draw <= sample_size
