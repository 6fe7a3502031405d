-- One row per user and experiment: when they entered, in which variant, and why they are excluded, if they are.
-- Their pre-period ends at `assigned_us`, their first assignment ever, which is 0 if no row gives its time.
-- They are enrolled at `enrolled_us`, and enter then or with their first trigger. Where users change variant between
-- phases, they have a row for each.
WITH exposures AS (
    SELECT
        events.experiment,
        entry_period,
        user_id,
        variant,
        min(CASE WHEN event = 'assignment' THEN time_us END) AS ever_assigned_us,
        min(CASE WHEN event = 'assignment' AND (time_us >= start_us OR keep_early_assignments) THEN time_us END) AS assigned_us,
        min(CASE WHEN variant IS NOT NULL AND time_us >= start_us THEN time_us END) AS seen_us,
        min(CASE WHEN variant IS NOT NULL THEN time_us END) AS ever_seen_us,
        bool_or(time_us IS NULL OR time_us >= start_us OR (event = 'assignment' AND keep_early_assignments)) AS counts
    FROM events
    JOIN settings ON events.experiment = settings.experiment
    WHERE (variant IS NOT NULL OR event = 'assignment') AND (time_us IS NULL OR time_us < end_us)
        AND NOT /*<uneven_gaps>*/ false /*</>*/
    GROUP BY events.experiment, entry_period, user_id, variant
),
-- A label that is set aside makes no entry, and no crossover. Nor does a variant that the user was moved out of.
labelled AS (
    SELECT exposures.*, other_variants.variant IS NULL AS is_analysed, counts AND NOT /*<moved_on>*/ false /*</>*/ AS stands
    FROM exposures
    LEFT JOIN other_variants ON exposures.experiment = other_variants.experiment AND exposures.variant = other_variants.variant
),
exposed AS (
    SELECT
        experiment,
        entry_period,
        user_id,
        coalesce(min(CASE WHEN stands AND is_analysed THEN variant END), min(variant)) AS variant,
        count(CASE WHEN stands AND is_analysed THEN variant END) AS variants,
        coalesce(min(CASE WHEN is_analysed THEN assigned_us END), min(CASE WHEN is_analysed THEN seen_us END)) AS exposed_us,
        coalesce(min(ever_assigned_us), min(ever_seen_us), 0) AS assigned_us
    FROM labelled
    GROUP BY experiment, entry_period, user_id
    HAVING count(CASE WHEN stands THEN variant END) > 0
),
-- An assignments file may have no times. Its users enter at the start, or failing that with their first event.
first_events AS (
    SELECT user_id, min(time_us) AS first_us
    FROM events
    WHERE user_id IN (SELECT user_id FROM exposed WHERE exposed_us IS NULL)
    GROUP BY user_id
),
enrolled AS (
    SELECT
        experiment, entry_period, exposed.user_id, variant, variants, assigned_us, end_us, needs_trigger,
        greatest(coalesce(exposed_us, nullif(start_us, 0), CASE WHEN first_us < end_us THEN first_us END, log_start_us), start_us) AS enrolled_us,
        CASE WHEN entry_period = 0 THEN exposed_us ELSE assigned_us END NOT BETWEEN entry_start_us AND entry_end_us - 1 AS outside,
        exposed_us IS NULL AND start_us = 0 AS entry_is_guessed
    FROM exposed
    JOIN settings USING (experiment, entry_period)
    LEFT JOIN first_events ON exposed.user_id = first_events.user_id
),
trigger_rows AS (
    /*<triggers>*/ SELECT experiment, user_id, time_us FROM events WHERE false /*</>*/
),
first_triggers AS (
    SELECT experiment, entry_period, user_id, min(coalesce(time_us, enrolled_us)) AS triggered_us
    FROM trigger_rows
    JOIN enrolled USING (experiment, user_id)
    WHERE time_us IS NULL OR (time_us >= enrolled_us AND time_us < end_us)
    GROUP BY 1, 2, 3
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
        entry_period,
        user_id,
        coalesce(min(CASE WHEN assigned THEN unit_id END), min(unit_id)) AS unit_id,
        coalesce(nullif(count(CASE WHEN assigned THEN 1 END), 0), count(*)) > 1 AS moved
    FROM named_units
    JOIN settings ON named_us < end_us
    GROUP BY 1, 2, 3
),
whole_units AS (
    SELECT experiment, entry_period, unit_id, min(variant) <> max(variant) AS mixed, min(enrolled_us) AS unit_enrolled_us
    FROM enrolled
    JOIN units USING (experiment, entry_period, user_id)
    WHERE variants = 1 AND NOT moved
    GROUP BY 1, 2, 3
),
joined AS (
    SELECT *, coalesce(unit_enrolled_us, enrolled_us) AS randomised_us
    FROM enrolled
    LEFT JOIN first_triggers USING (experiment, entry_period, user_id)
    LEFT JOIN filtered USING (user_id)
    LEFT JOIN units USING (experiment, entry_period, user_id)
    LEFT JOIN whole_units USING (experiment, entry_period, unit_id)
)
SELECT
    experiment,
    user_id,
    variant,
    coalesce('unit ' || unit_id, 'user ' || user_id) AS unit_id,
    CASE WHEN needs_trigger THEN coalesce(triggered_us, enrolled_us) ELSE enrolled_us END AS entered_us,
    end_us,
    CASE
        WHEN filtered_us < end_us THEN 'user filtered out'
        WHEN variants = 0 THEN 'variant set aside'
        WHEN outside THEN 'user outside the entry window'
        WHEN variants > 1 THEN 'user in two variants'
        WHEN moved THEN 'user in two units'
        WHEN mixed THEN 'unit in two variants'
        WHEN needs_trigger AND triggered_us IS NULL THEN 'user never triggered'
    END AS excluded,
    assigned_us,
    entry_is_guessed,
    enrolled_us,
    triggered_us,
    /*<phase>*/ entry_period /*</>*/ AS entry_phase
FROM joined
