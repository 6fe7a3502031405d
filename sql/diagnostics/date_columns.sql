-- One row per column of some tables of users: its values, and those that look like dates.
SELECT
    place,
    count(*),
    count(CASE WHEN regexp_matches(cell, '^([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4})([ T]|$)') THEN 1 END)
FROM (SELECT {{ columns }} FROM log_rows WHERE source IN ({{ sources }})) AS cells
UNPIVOT (cell FOR place IN ({{ places }}))
GROUP BY place
