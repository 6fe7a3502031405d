-- One row per participant with an offline gain, and the fifth of them that it puts them in. Equal gains stay together.
WITH gains AS (
    SELECT participant, arm, gain, latest_us IS NOT NULL AS is_timed, coalesce(latest_us >= entered_us, false) AS is_late
    FROM participants
    JOIN offline_gains ON participants.user_id = offline_gains.user_id
    WHERE experiment = {{ experiment | literal }} AND model = {{ model | literal }}
),
levels AS (
    SELECT gain AS level, count(*) AS users FROM gains GROUP BY gain
),
bands AS (
    SELECT
        level,
        CAST(floor({{ groups }} * (sum(users) OVER (ORDER BY level) - users / 2) / sum(users) OVER ()) AS INTEGER) AS gain_band
    FROM levels
)
SELECT participant, arm AS gain_arm, gain, gain_band, is_timed, is_late FROM gains JOIN bands ON gain = level
