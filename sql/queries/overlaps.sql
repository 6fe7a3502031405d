-- One row per participant and other experiment that they are in, if the two share at least 120 users.
WITH pairs AS (
    SELECT own.participant, own.experiment, other.experiment AS other_experiment, other.arm AS other_arm
    FROM participants AS own
    JOIN participants AS other ON own.user_id = other.user_id
    WHERE own.experiment <> other.experiment
),
shared AS (
    SELECT experiment, other_experiment FROM pairs GROUP BY 1, 2 HAVING count(*) >= 120
)
SELECT participant, other_arm FROM pairs JOIN shared USING (experiment, other_experiment)
