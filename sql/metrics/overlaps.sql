-- One row per participant and other experiment that they are in, if the two share at least 120 users.
-- Of a user's phases in the other experiment, the last one that overlaps their own counts.
WITH pairs AS (
    SELECT own.participant, own.experiment, other.experiment AS other_experiment, max_by(other.arm, other.entry_phase) AS other_arm
    FROM participants AS own
    JOIN participants AS other ON own.user_id = other.user_id
    WHERE own.experiment <> other.experiment AND other.entered_us < own.end_us AND own.entered_us < other.end_us
    GROUP BY 1, 2, 3
),
shared AS (
    SELECT experiment, other_experiment FROM pairs GROUP BY 1, 2 HAVING count(*) >= 120
)
SELECT participant, other_arm FROM pairs JOIN shared USING (experiment, other_experiment)
