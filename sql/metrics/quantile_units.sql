-- One row per unit: its events, and those at or below its arm's quantile.
SELECT arm, count(CASE WHEN value <= {{ centre }} THEN 1 END) AS below, count(*) AS events
FROM quantile_values
GROUP BY arm, own_unit
ORDER BY arm, own_unit
