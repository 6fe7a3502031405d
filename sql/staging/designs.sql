-- Each experiment's design, as small tables that the other views join. Times are microseconds since 1970.

CREATE VIEW settings AS
-- One row per experiment: its start and end. Only users first assigned from `entry_start_us` to `entry_end_us` count.
-- Where users change variant between phases, each phase has a row, and is an `entry_period`.
{% for period in periods %}
SELECT
    {{ period.experiment | literal }} AS experiment,
    {{ period.number }} AS entry_period,
    CAST({{ period.start_us }} AS BIGINT) AS start_us,
    CAST({{ period.end_us }} AS BIGINT) AS end_us,
    CAST({{ period.entry[0] }} AS BIGINT) AS entry_start_us,
    CAST({{ period.entry[1] }} AS BIGINT) AS entry_end_us,
    {{ period.keep_early_assignments | lower }} AS keep_early_assignments,
    {{ period.needs_trigger | lower }} AS needs_trigger,
    {{ period.follows_moves | lower }} AS follows_moves,
    {{ keeps_crossovers | lower }} AS keeps_crossovers
{{ "UNION ALL" if not loop.last else "" }}
{% else %}
SELECT DISTINCT
    experiment,
    0 AS entry_period,
    0 AS start_us,
    4611686018427387904 AS end_us,
    0 AS entry_start_us,
    4611686018427387904 AS entry_end_us,
    true AS keep_early_assignments,
    false AS needs_trigger,
    false AS follows_moves,
    false AS keeps_crossovers
FROM facts
{%- endfor %};

CREATE VIEW definitions AS
-- One row: for how long an impression can earn a click or watch, and a purchase.
SELECT {{ click_window_us }} AS click_window_us, {{ purchase_window_us }} AS purchase_window_us;

CREATE VIEW other_variants AS
-- One row per variant label that an experiment sets aside.
SELECT CAST(NULL AS VARCHAR) AS experiment, CAST(NULL AS VARCHAR) AS variant WHERE false
{%- for experiment, variant in labels +%}
UNION ALL SELECT {{ experiment | literal }}, {{ variant | literal }}
{%- endfor %};

CREATE VIEW excluded_days AS
-- One row per experiment and day, counted from 1970, whose rows do not count. If its split is off, it enrols nobody.
SELECT CAST(NULL AS VARCHAR) AS gap_experiment, 0 AS gap_day, true AS gap_enrols WHERE false
{%- for experiment, day, enrols in days +%}
UNION ALL SELECT {{ experiment | literal }}, {{ day }}, {{ enrols | lower }}
{%- endfor %};

CREATE VIEW phases AS
-- One row per phase after the first, for the experiments whose users stay in the phase in which they entered.
SELECT CAST(NULL AS VARCHAR) AS phased_experiment, 0 AS phase, 0 AS phase_start_us, 0 AS phase_end_us WHERE false
{%- for experiment, phase, start_us, end_us in phases +%}
UNION ALL SELECT {{ experiment | literal }}, {{ phase }}, {{ start_us }}, {{ end_us }}
{%- endfor %};

CREATE VIEW trigger_rows AS
-- One row per event that meets an experiment's trigger.
SELECT CAST(NULL AS VARCHAR) AS experiment, 0 AS user_key, CAST(NULL AS BIGINT) AS time_us WHERE false
{%- for experiment, condition in triggers.items() +%}
UNION ALL
SELECT {{ experiment | literal }}, user_key, time_us
FROM facts
WHERE {{ condition }} AND coalesce(facts.experiment = {{ experiment | literal }}, true)
{%- endfor %};

CREATE VIEW filtered_users AS
-- One row per user whom the settings exclude, with the time of their first row that does so.
SELECT user_key, min(coalesce(time_us, 0)) AS filtered_us FROM facts WHERE {{ exclusion }} GROUP BY user_key;

CREATE VIEW dropped_users AS
-- One row per experiment and user whom [doubts] drops. They are found from `user_facts`, in an earlier pass.
SELECT CAST(NULL AS VARCHAR) AS experiment, 0 AS user_key, CAST(NULL AS VARCHAR) AS dropped_as WHERE false
{%- if drops_users +%}
UNION ALL SELECT * FROM doubted_users
{%- endif %};
