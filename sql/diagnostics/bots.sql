-- One row per experiment: the events beyond which a user is odd, the odd users, and their share of all events.
-- Odd users have over 200 events and 20 times the ninth decile, or click nine in ten of a hundred impressions or more.
WITH limits AS (
    SELECT experiment, greatest(200, round(20 * quantile_cont(coalesce(all_events, 0), 0.9))) AS most_events
    FROM user_facts
    GROUP BY experiment
),
judged AS (
    SELECT experiment, most_events, all_events, all_events > most_events OR (impressions >= 100 AND clicks >= 0.9 * impressions) AS odd
    FROM user_facts
    JOIN limits USING (experiment)
)
SELECT experiment, most_events, count(CASE WHEN odd THEN 1 END), sum(CASE WHEN odd THEN all_events END), sum(all_events)
FROM judged
GROUP BY 1, 2
