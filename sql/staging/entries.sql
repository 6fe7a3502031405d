-- Who is in each experiment, in which variant, and since when.
-- With no trigger, unit or ramp, only `exposures`, `exposed` and `enrolled` matter.

CREATE VIEW entries AS
-- One row per user and experiment: when they entered, in which variant, and why they are excluded, if they are.
-- Their pre-period ends at `assigned_us`, their first assignment ever, which is 0 if no row gives its time.
-- They are enrolled at `enrolled_us`, and enter then or with their first trigger. Where users change variant between
-- phases, they have a row for each. `standing` is the code that `excluded` puts into words.
WITH enrolling AS (
    SELECT experiment, user_key, variant, event = 'assignment' AS is_assignment, time_us
    FROM facts
    ANTI JOIN excluded_days ON experiment = gap_experiment AND {{ day("time_us") }} = gap_day AND NOT gap_enrols
    WHERE variant IS NOT NULL OR event = 'assignment'
),
exposures AS (
    SELECT
        experiment,
        entry_period,
        user_key,
        variant,
        min(CASE WHEN is_assignment THEN time_us END) AS ever_assigned_us,
        min(CASE WHEN is_assignment AND (time_us >= start_us OR keep_early_assignments) THEN time_us END) AS assigned_us,
        min(CASE WHEN variant IS NOT NULL AND time_us >= start_us THEN time_us END) AS seen_us,
        min(CASE WHEN variant IS NOT NULL THEN time_us END) AS ever_seen_us,
        bool_or(time_us IS NULL OR time_us >= start_us OR (is_assignment AND keep_early_assignments)) AS counts
    FROM enrolling
    JOIN settings USING (experiment)
    WHERE time_us IS NULL OR time_us < end_us
    GROUP BY experiment, entry_period, user_key, variant
),
latest_variants AS (
    SELECT experiment, entry_period, user_key, max(ever_seen_us) AS latest_seen_us
    FROM exposures
    JOIN settings USING (experiment, entry_period)
    WHERE follows_moves
    GROUP BY 1, 2, 3
),
-- A label that is set aside makes no entry, and no crossover. Nor does a variant that the user was moved out of.
labelled AS (
    SELECT
        exposures.*,
        other_variants.variant IS NULL AS is_analysed,
        counts AND NOT coalesce(seen_us IS NULL AND ever_seen_us < latest_seen_us, false) AS stands
    FROM exposures
    LEFT JOIN latest_variants USING (experiment, entry_period, user_key)
    LEFT JOIN other_variants ON exposures.experiment = other_variants.experiment AND exposures.variant = other_variants.variant
),
ranked AS (
    SELECT
        *,
        stands AND is_analysed AND rank() OVER (
            PARTITION BY experiment, entry_period, user_key, stands AND is_analysed AND variant IS NOT NULL
            ORDER BY assigned_us NULLS LAST, seen_us NULLS LAST
        ) = 1 AS is_first
    FROM labelled
),
exposed AS (
    SELECT
        experiment,
        entry_period,
        user_key,
        coalesce(min(CASE WHEN is_first THEN variant END), min(variant)) AS variant,
        count(CASE WHEN stands AND is_analysed THEN variant END) AS variants,
        count(CASE WHEN is_first THEN variant END) AS first_variants,
        coalesce(min(CASE WHEN is_analysed THEN assigned_us END), min(CASE WHEN is_analysed THEN seen_us END)) AS exposed_us,
        coalesce(min(ever_assigned_us), min(ever_seen_us), 0) AS assigned_us
    FROM ranked
    GROUP BY experiment, entry_period, user_key
    HAVING count(CASE WHEN stands THEN variant END) > 0
),
-- An assignments file may have no times. Its users enter at the start, or failing that with their first event.
first_events AS (
    SELECT user_key, min(time_us) AS first_us
    FROM facts
    WHERE user_key IN (SELECT user_key FROM exposed WHERE exposed_us IS NULL)
    GROUP BY user_key
),
enrolled AS (
    SELECT
        experiment, entry_period, exposed.user_key, variant, assigned_us, end_us, needs_trigger,
        CASE WHEN keeps_crossovers THEN first_variants ELSE variants END AS variants,
        greatest(coalesce(exposed_us, nullif(start_us, 0), CASE WHEN first_us < end_us THEN first_us END, log_start_us), start_us) AS enrolled_us,
        CASE WHEN entry_period = 0 THEN exposed_us ELSE assigned_us END NOT BETWEEN entry_start_us AND entry_end_us - 1 AS outside,
        exposed_us IS NULL AND start_us = 0 AS entry_is_guessed
    FROM exposed
    JOIN settings USING (experiment, entry_period)
    LEFT JOIN first_events ON exposed.user_key = first_events.user_key
    CROSS JOIN log_span
),
first_triggers AS (
    SELECT experiment, entry_period, user_key, min(coalesce(time_us, enrolled_us)) AS triggered_us
    FROM (
        SELECT * FROM trigger_rows ANTI JOIN excluded_days ON experiment = gap_experiment AND {{ day("time_us") }} = gap_day
    ) AS triggers
    JOIN enrolled USING (experiment, user_key)
    WHERE time_us IS NULL OR (time_us >= enrolled_us AND time_us < end_us)
    GROUP BY 1, 2, 3
),
-- Where households or stores were randomised, a user's unit is the one that their assignment names, or else their rows.
named_units AS (
    SELECT user_key, unit_id, min(coalesce(time_us, 0)) AS named_us, bool_or(event = 'assignment') AS assigned
    FROM facts
    WHERE unit_id IS NOT NULL
    GROUP BY 1, 2
),
units AS (
    SELECT
        experiment,
        entry_period,
        user_key,
        coalesce(min(CASE WHEN assigned THEN unit_id END), min(unit_id)) AS unit_id,
        coalesce(nullif(count(CASE WHEN assigned THEN 1 END), 0), count(*)) > 1 AS moved
    FROM named_units
    JOIN settings ON named_us < end_us
    GROUP BY 1, 2, 3
),
whole_units AS (
    SELECT experiment, entry_period, unit_id, min(variant) <> max(variant) AS mixed, min(enrolled_us) AS unit_enrolled_us
    FROM enrolled
    JOIN units USING (experiment, entry_period, user_key)
    WHERE variants = 1 AND NOT moved
    GROUP BY 1, 2, 3
),
joined AS (
    SELECT
        *,
        coalesce(unit_enrolled_us, enrolled_us) AS randomised_us,
        CASE
            WHEN filtered_us < end_us THEN 'filtered'
            WHEN dropped_as IS NOT NULL THEN 'dropped'
            WHEN variants = 0 THEN 'set_aside'
            WHEN outside THEN 'outside'
            WHEN variants > 1 THEN 'crossed'
            WHEN moved THEN 'moved'
            WHEN mixed THEN 'mixed'
            WHEN needs_trigger AND triggered_us IS NULL THEN 'untriggered'
            ELSE 'included'
        END AS standing
    FROM enrolled
    JOIN user_keys USING (user_key)
    LEFT JOIN first_triggers USING (experiment, entry_period, user_key)
    LEFT JOIN filtered_users USING (user_key)
    LEFT JOIN dropped_users USING (experiment, user_key)
    LEFT JOIN units USING (experiment, entry_period, user_key)
    LEFT JOIN whole_units USING (experiment, entry_period, unit_id)
)
SELECT
    experiment,
    user_id,
    variant,
    coalesce('unit ' || unit_id, 'user ' || user_id) AS unit_id,
    CASE WHEN needs_trigger THEN coalesce(triggered_us, enrolled_us) ELSE enrolled_us END AS entered_us,
    end_us,
    CASE standing
        WHEN 'filtered' THEN 'user filtered out'
        WHEN 'dropped' THEN dropped_as
        WHEN 'set_aside' THEN 'variant set aside'
        WHEN 'outside' THEN 'user outside the entry window'
        WHEN 'crossed' THEN 'user in two variants'
        WHEN 'moved' THEN 'user in two units'
        WHEN 'mixed' THEN 'unit in two variants'
        WHEN 'untriggered' THEN 'user never triggered'
    END AS excluded,
    assigned_us,
    entry_is_guessed,
    enrolled_us,
    triggered_us,
    coalesce(phase, entry_period) AS entry_phase,
    user_key,
    standing
FROM joined
LEFT JOIN phases ON experiment = phased_experiment AND randomised_us >= phase_start_us AND randomised_us < phase_end_us;

CREATE VIEW participants AS
-- One row per user and experiment in the analysis. `participant` is a whole-number key for the pair, and `arm` one for
-- the experiment and variant.
WITH included AS (
    SELECT * FROM entries WHERE excluded IS NULL
),
numbered AS (
    SELECT CAST(row_number() OVER (ORDER BY experiment, variant) AS INTEGER) AS arm, experiment, variant
    FROM included
    GROUP BY experiment, variant
)
SELECT
    CAST(row_number() OVER (ORDER BY experiment, user_key, entry_phase) AS INTEGER) AS participant,
    experiment, user_id, variant, unit_id, entered_us, end_us, assigned_us, arm,
    entry_phase, triggered_us IS NOT NULL AS has_trigger, user_key
FROM included
JOIN numbered USING (experiment, variant);

CREATE VIEW arms AS
-- One row per experiment and variant in the analysis.
SELECT DISTINCT arm, experiment, variant FROM participants ORDER BY arm;

CREATE VIEW user_draws AS
-- One row per participant: the place of their unit in a random order of its variant and phase, the same on every run.
SELECT
    participant, experiment, variant,
    dense_rank() OVER (PARTITION BY arm, entry_phase ORDER BY md5(unit_id), unit_id) AS draw, arm, entry_phase
FROM participants;
