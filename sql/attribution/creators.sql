-- The other side of the market: whose items were shown. These views are empty unless the log names creators.

CREATE VIEW creator_sizes AS
-- One row per experiment and creator that it showed. Their size is their followers, or else their impressions before
-- entry; in a log with few of those, their impressions in all variants together. `size_band` is 0 for the largest 5%,
-- 1 up to a fifth, 2 up to a half, and 3 for the rest; a tie goes to the smaller band.
-- A creator is new from 30 days before the experiment's first entry
-- or, with no dates, if they were not shown before entry.
{% set shown_maker = "shown_maker" if creators.creator else "CAST(NULL AS VARCHAR)" %}
WITH counted AS (
    SELECT
        experiment,
        {{ shown_maker }} AS creator,
        count(CASE WHEN since_entry < 0 THEN 1 END) AS shown_before,
        count(*) AS shown_in_all,
        {{ "max(maker_reach)" if creators.followers else "CAST(NULL AS DOUBLE)" }} AS followers
    FROM shown
    JOIN arms USING (arm)
    WHERE {{ "shown_maker IS NOT NULL" if creators.creator else "false" }}
    GROUP BY 1, 2
),
debuts AS (
    SELECT {{ shown_maker }} AS creator, {{ "min(maker_since_us)" if creators.since else "CAST(NULL AS BIGINT)" }} AS debut_us
    FROM facts
    WHERE {{ "shown_maker IS NOT NULL" if creators.since else "false" }}
    GROUP BY 1
),
starts AS (
    SELECT experiment, min(entered_us) AS first_us FROM participants GROUP BY experiment
),
sized AS (
    SELECT
        *,
        10 * sum(shown_before) OVER (PARTITION BY experiment) >= sum(shown_in_all) OVER (PARTITION BY experiment) AS has_past,
        count(followers) OVER (PARTITION BY experiment) > 0 AS has_followers
    FROM counted
    JOIN starts USING (experiment)
    LEFT JOIN debuts USING (creator)
),
ranked AS (
    SELECT
        *,
        cume_dist() OVER (
            PARTITION BY experiment
            ORDER BY CASE WHEN has_followers THEN coalesce(followers, 0) WHEN has_past THEN shown_before ELSE shown_in_all END DESC
        ) AS place
    FROM sized
)
SELECT
    experiment,
    creator,
    CASE WHEN place <= 0.05 THEN 0 WHEN place <= 0.2 THEN 1 WHEN place <= 0.5 THEN 2 ELSE 3 END AS size_band,
    {{ "debut_us >= first_us - 30 * 86400000000" if creators.since else "CASE WHEN has_past THEN shown_before = 0 END" }} AS is_new
FROM ranked;

CREATE VIEW exposures AS
-- One row per impression of a participant that has a creator, with the creator's size.
SELECT participant, arm, since_entry, event_day, event_age, creator, size_band, is_new
FROM shown
JOIN (SELECT arm AS sized_arm, creator, size_band, is_new FROM creator_sizes JOIN arms USING (experiment)) AS sizes
    ON arm = sized_arm AND {{ "shown_maker = creator" if creators.creator else "false" }};
