-- One row per user and experiment: when they entered, in which variant, and why they are excluded, if they are.
-- Their pre-period ends at `assigned_us`, their first assignment ever, which is 0 if no row gives its time.
WITH exposures AS (
    SELECT
        events.experiment,
        user_id,
        variant,
        min(CASE WHEN event = 'assignment' AND (time_us >= start_us OR keep_early_assignments) THEN time_us END) AS assigned_us,
        min(CASE WHEN variant IS NOT NULL AND time_us >= start_us THEN time_us END) AS seen_us,
        min(CASE WHEN variant IS NOT NULL THEN time_us END) AS ever_seen_us,
        bool_or(time_us IS NULL OR time_us >= start_us OR (event = 'assignment' AND keep_early_assignments)) AS counts
    FROM events
    JOIN settings ON events.experiment = settings.experiment
    WHERE (variant IS NOT NULL OR event = 'assignment') AND (time_us IS NULL OR time_us < end_us)
    GROUP BY events.experiment, user_id, variant
),
-- A label that is set aside makes no entry, and no crossover.
labelled AS (
    SELECT exposures.*, other_variants.variant IS NULL AS is_analysed
    FROM exposures
    LEFT JOIN other_variants ON exposures.experiment = other_variants.experiment AND exposures.variant = other_variants.variant
),
exposed AS (
    SELECT
        experiment,
        user_id,
        coalesce(min(CASE WHEN counts AND is_analysed THEN variant END), min(variant)) AS variant,
        count(CASE WHEN counts AND is_analysed THEN variant END) AS variants,
        coalesce(min(CASE WHEN is_analysed THEN assigned_us END), min(CASE WHEN is_analysed THEN seen_us END)) AS exposed_us,
        coalesce(min(assigned_us), min(ever_seen_us), 0) AS assigned_us
    FROM labelled
    GROUP BY experiment, user_id
    HAVING count(CASE WHEN counts THEN variant END) > 0
),
-- An assignments file may have no times. Its users enter at the start, or failing that with their first event.
first_events AS (
    SELECT user_id, min(time_us) AS first_us
    FROM events
    WHERE user_id IN (SELECT user_id FROM exposed WHERE exposed_us IS NULL)
    GROUP BY user_id
),
filtered AS (
    SELECT user_id, min(coalesce(time_us, 0)) AS filtered_us FROM events WHERE /*<exclude>*/ false /*</>*/ GROUP BY user_id
),
-- Where households or stores were randomised, a user's unit is the one that their assignment names, or else their rows.
named_units AS (
    SELECT user_id, unit_id, min(coalesce(time_us, 0)) AS named_us, bool_or(event = 'assignment') AS assigned
    FROM events
    WHERE unit_id IS NOT NULL
    GROUP BY 1, 2
),
units AS (
    SELECT
        experiment,
        user_id,
        coalesce(min(CASE WHEN assigned THEN unit_id END), min(unit_id)) AS unit_id,
        coalesce(nullif(count(CASE WHEN assigned THEN 1 END), 0), count(*)) > 1 AS moved
    FROM named_units
    JOIN settings ON named_us < end_us
    GROUP BY experiment, user_id
),
mixed_units AS (
    SELECT exposed.experiment, unit_id
    FROM exposed
    JOIN units ON exposed.experiment = units.experiment AND exposed.user_id = units.user_id
    WHERE variants = 1 AND NOT moved
    GROUP BY exposed.experiment, unit_id
    HAVING min(variant) <> max(variant)
)
SELECT
    exposed.experiment,
    exposed.user_id,
    variant,
    coalesce('unit ' || units.unit_id, 'user ' || exposed.user_id) AS unit_id,
    greatest(coalesce(exposed_us, nullif(start_us, 0), CASE WHEN first_us < end_us THEN first_us END, log_start_us), start_us) AS entered_us,
    end_us,
    CASE
        WHEN filtered_us < end_us THEN 'user filtered out'
        WHEN variants = 0 THEN 'variant set aside'
        WHEN variants > 1 THEN 'user in two variants'
        WHEN moved THEN 'user in two units'
        WHEN mixed_units.unit_id IS NOT NULL THEN 'unit in two variants'
    END AS excluded,
    assigned_us,
    exposed_us IS NULL AND start_us = 0 AS entry_is_guessed
FROM exposed
JOIN settings ON exposed.experiment = settings.experiment
LEFT JOIN first_events ON exposed.user_id = first_events.user_id
LEFT JOIN filtered ON exposed.user_id = filtered.user_id
LEFT JOIN units ON exposed.experiment = units.experiment AND exposed.user_id = units.user_id
LEFT JOIN mixed_units ON exposed.experiment = mixed_units.experiment AND units.unit_id = mixed_units.unit_id
