-- One row per pair of variants: the users who were in the first before a moment and in the second from it on, and those of
-- them who were seen in it within the hour. Those who stayed have the same variant twice.
SELECT
    variant,
    CASE WHEN last_us >= at_us AND variants = 1 THEN variant ELSE next_variant END,
    count(*),
    count(CASE WHEN next_us < at_us + 3600000000 THEN 1 END)
FROM stays
CROSS JOIN (SELECT {{ at }} AS at_us) AS moment
WHERE first_us < at_us AND CASE WHEN variants = 1 THEN last_us >= at_us ELSE last_us < at_us AND next_us >= at_us END
GROUP BY 1, 2
