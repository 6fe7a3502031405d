-- One row per user and experiment: when they entered, in which variant, and why they are excluded, if they are.
WITH exposures AS (
    SELECT
        events.experiment,
        user_id,
        variant,
        min(CASE WHEN event = 'assignment' THEN time_us END) AS assigned_us,
        min(CASE WHEN variant IS NOT NULL THEN time_us END) AS seen_us
    FROM events
    JOIN settings ON events.experiment = settings.experiment
    WHERE (variant IS NOT NULL OR event = 'assignment')
        AND (time_us IS NULL OR time_us < end_us)
        AND (time_us IS NULL OR time_us >= start_us OR (event = 'assignment' AND settings.keep_early_assignments))
    GROUP BY events.experiment, user_id, variant
),
exposed AS (
    SELECT
        experiment,
        user_id,
        min(variant) AS variant,
        count(variant) AS variants,
        coalesce(min(assigned_us), min(seen_us)) AS exposed_us
    FROM exposures
    GROUP BY experiment, user_id
    HAVING count(variant) > 0
),
-- An assignments file may have no times. Its users enter at the start, or failing that with their first event.
first_events AS (
    SELECT user_id, min(time_us) AS first_us
    FROM events
    WHERE user_id IN (SELECT user_id FROM exposed WHERE exposed_us IS NULL)
    GROUP BY user_id
),
filtered AS (
    SELECT DISTINCT user_id FROM events WHERE /*<exclude>*/ false /*</>*/
),
-- Where households or stores were randomised, a user's unit is the one that their rows name.
units AS (
    SELECT user_id, min(unit_id) AS unit_id, min(unit_id) <> max(unit_id) AS moved
    FROM events
    WHERE unit_id IS NOT NULL
    GROUP BY user_id
),
mixed_units AS (
    SELECT experiment, unit_id
    FROM exposed
    JOIN units ON exposed.user_id = units.user_id
    GROUP BY experiment, unit_id
    HAVING min(variant) <> max(variant)
)
SELECT
    exposed.experiment,
    exposed.user_id,
    variant,
    coalesce('unit ' || units.unit_id, 'user ' || exposed.user_id) AS unit_id,
    greatest(coalesce(exposed_us, nullif(start_us, 0), first_us, log_start_us), start_us) AS entered_us,
    end_us,
    CASE
        WHEN filtered.user_id IS NOT NULL THEN 'user filtered out'
        WHEN variants > 1 THEN 'user in two variants'
        WHEN moved THEN 'user in two units'
        WHEN mixed_units.unit_id IS NOT NULL THEN 'unit in two variants'
    END AS excluded
FROM exposed
JOIN settings ON exposed.experiment = settings.experiment
LEFT JOIN first_events ON exposed.user_id = first_events.user_id
LEFT JOIN filtered ON exposed.user_id = filtered.user_id
LEFT JOIN units ON exposed.user_id = units.user_id
LEFT JOIN mixed_units ON exposed.experiment = mixed_units.experiment AND units.unit_id = mixed_units.unit_id
