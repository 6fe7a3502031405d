-- One row per experiment, phase and variant: the users and units who were assigned, and the users with a trigger.
SELECT experiment, entry_phase, variant, count(*), count(DISTINCT unit_id), count(triggered_us)
FROM entries
WHERE standing IN ('included', 'untriggered')
GROUP BY 1, 2, 3
