-- One row per experiment: the ids that are active while it runs but entered no experiment, and how many of them
-- click, watch and purchase.
WITH spans AS (
    SELECT experiment, min(entered_us) AS first_us, max(end_us) AS last_us FROM participants GROUP BY experiment
),
unassigned AS (
    SELECT user_key, event, time_us, experiment AS named_experiment
    FROM (SELECT user_key, event, time_us, experiment FROM facts WHERE {{ rows }}) AS logged
    ANTI JOIN entries USING (user_key)
)
SELECT
    experiment,
    count(DISTINCT user_key),
    count(DISTINCT CASE WHEN event = 'click' THEN user_key END),
    count(DISTINCT CASE WHEN event = 'watch' THEN user_key END),
    count(DISTINCT CASE WHEN event = 'purchase' THEN user_key END)
FROM unassigned
CROSS JOIN spans
WHERE coalesce(time_us >= first_us AND time_us < last_us, true) AND coalesce(named_experiment = experiment, true)
GROUP BY experiment
