-- One row per source: its rows whose fate needs no look-up, because it is the same for all of their user's.
SELECT source, count(*)
FROM numbered_rows
WHERE event IS DISTINCT FROM 'refund' AND NOT {{ others }}
GROUP BY source
