-- One row per event or viewing that a quantile metric counts.
SELECT own_variant AS variant, own.arm, own_unit, {{ value }} AS value
FROM {{ rows }}
JOIN (
    SELECT participant, variant AS own_variant, arm, unit_id AS own_unit, followed_us
    FROM {{ user_facts }} WHERE {{ users }}
) AS own USING (participant)
WHERE since_entry >= 0 AND {{ where }} AND abs({{ value }}) < 1e19
