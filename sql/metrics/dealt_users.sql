-- One row per participant of one arm, dealt at random into buckets.
SELECT *, draw % {{ buckets }} AS bucket
FROM {{ users }}
JOIN (SELECT participant, draw FROM user_draws WHERE arm = {{ arm }}) AS drawn USING (participant)
ORDER BY participant
