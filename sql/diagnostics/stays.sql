-- One row per user and variant of one experiment: the first and last time that they were seen in it, and their next one.
WITH stays AS (
    SELECT user_key, variant, min(time_us) AS first_us, max(time_us) AS last_us
    FROM facts
    WHERE variant IS NOT NULL AND {{ rows }}
    GROUP BY 1, 2
)
SELECT
    *,
    lead(variant) OVER in_turn AS next_variant,
    lead(first_us) OVER in_turn AS next_us,
    count(*) OVER (PARTITION BY user_key) AS variants
FROM stays
WINDOW in_turn AS (PARTITION BY user_key ORDER BY first_us, variant)
