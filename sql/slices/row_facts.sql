-- One row per participant and level of impressions or items, in the form of `user_facts`.
-- Everyone counts in every level, with zeros if they met none of it.
SELECT *
FROM (
    SELECT * EXCLUDE ({{ recounted | map("identifier") | join(", ") }}), impressions AS all_impressions FROM slice_facts
) AS users
CROSS JOIN ({% for level in levels %}{{ " UNION ALL " if not loop.first else "" }}SELECT {{ level }} AS row_level{% endfor %}) AS levels
LEFT JOIN slice_row_totals USING (participant, row_level)
