-- One row per arm, phase and day: sums of products of that day's own amounts, and what the day adds to those of running totals.
WITH days AS (
    SELECT participant, event_day, {{ today }}
    FROM {{ user_days }}
    WHERE event_age >= 0
    GROUP BY 1, 2
),
running AS (
    SELECT *, {{ so_far }}
    FROM days
    WINDOW so_far AS (PARTITION BY participant ORDER BY event_day ROWS UNBOUNDED PRECEDING)
),
users AS (
    SELECT
        participant, arm, entry_phase
        {%- for sql, name in covariates.items() %},
        CAST({{ sql }} AS DOUBLE) AS {{ name }}
        {%- endfor +%}
    FROM {{ users }}
),
amounts AS (
    SELECT
        users.*, event_day
        {%- for sql, name in amounts.items() %},
        CAST({{ sql }} AS DOUBLE) AS {{ name }}
        {%- endfor +%}
    FROM running
    JOIN users ON running.participant = users.participant
)
SELECT arm, entry_phase, event_day, {{ sums | join(", ") }} FROM amounts GROUP BY 1, 2, 3
