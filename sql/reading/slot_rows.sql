-- One row per row of a switchback's log, in which a user is taken to be a new one in each slot.
-- A row with a unit and a variant marks a visit. Any other row goes with its user's latest mark, and a refund with its order.
WITH placed AS (
    SELECT *, CASE WHEN problem IS NULL AND variant IS NOT NULL THEN {{ slot }} END AS marked_slot FROM unfolded_rows
),
slot_variants AS (
    SELECT marked_slot, variant, count(*) AS n, min(time_us) AS first_us, max(time_us) AS last_us
    FROM placed
    WHERE marked_slot IS NOT NULL
    GROUP BY 1, 2
),
slot_starts AS (
    SELECT marked_slot, variant AS slot_variant, {{ start }} AS slot_start_us
    FROM slot_variants
    QUALIFY row_number() OVER (PARTITION BY marked_slot ORDER BY n DESC, variant) = 1
),
marks AS (
    SELECT user_id AS visitor, time_us AS marked_us, min(marked_slot) AS visit_slot
    FROM placed
    WHERE marked_slot IS NOT NULL AND event <> 'refund'
    GROUP BY 1, 2
),
orders AS (
    SELECT user_id AS buyer, order_id AS refunded_order, min(time_us) AS ordered_us
    FROM placed
    WHERE event = 'purchase' AND problem IS NULL AND order_id IS NOT NULL
    GROUP BY 1, 2
),
dated AS (
    SELECT placed.*, coalesce(ordered_us, time_us) AS at_us
    FROM placed
    LEFT JOIN orders ON user_id = buyer AND CASE WHEN event = 'refund' THEN order_id END = refunded_order
),
visits AS (
    SELECT dated.*, marked_us, visit_slot
    FROM dated
    ASOF LEFT JOIN marks ON dated.user_id = marks.visitor AND dated.at_us >= marks.marked_us
)
SELECT
    source, example, {{ columns }},
    user_id AS person_id,
    user_id || coalesce(' @ ' || visit_slot, '') AS user_id,
    visit_slot AS unit,
    CASE WHEN visit_slot IS NOT NULL AND event <> 'refund' THEN variant END AS variant,
    CASE
        WHEN problem IS NOT NULL THEN problem
        WHEN variant <> slot_variant AND event <> 'refund' THEN 'variant unlike its slot''s'
        WHEN marked_us < slot_start_us + {{ burn_in }} AND {{ burn_in }} > 0 THEN 'in a slot''s burn-in'
    END AS problem
FROM visits
LEFT JOIN slot_starts ON visit_slot = slot_starts.marked_slot
