-- One row per participant of one arm, dealt at random into buckets.
SELECT *, draw % /*<buckets>*/ 4000 /*</>*/ AS bucket
FROM user_facts
JOIN (SELECT participant, draw FROM user_draws WHERE arm = /*<arm>*/ 1 /*</>*/) AS drawn USING (participant)
ORDER BY participant
