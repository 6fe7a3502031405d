-- One row per participant: the lists that they were shown, the items in them, and the sums of the lists' scores.
-- A list is the impressions that share an impression_id or, where each has its own, a timestamp.
WITH lists AS (
    {% if by_id %}
    SELECT participant, count(*) AS items FROM shown WHERE since_entry >= 0 AND position >= 0 GROUP BY participant, impression_id
    {% else %}
    SELECT participant, ranked_impressions AS items FROM showings WHERE since_entry >= 0 AND ranked_impressions > 0
    {% endif %}
),
clicks AS (
    SELECT participant, shown_at, impression_id, position + {{ to_rank }} AS rank
    FROM outcomes
    JOIN (SELECT participant, arm FROM participants) AS users USING (participant)
    WHERE shown_at >= 0 AND clicked AND position >= 0
),
scored AS (
    SELECT participant, {{ scores }}
    FROM clicks
    GROUP BY participant, {{ "impression_id" if by_id else "shown_at" }}
)
SELECT *
FROM (SELECT participant, arm, entry_phase, unit_id FROM participants) AS users
LEFT JOIN (SELECT participant, count(*) AS lists, sum(items) AS items FROM lists GROUP BY 1) AS sizes USING (participant)
LEFT JOIN (SELECT participant, {{ sums }} FROM scored GROUP BY 1) AS sums USING (participant)
ORDER BY participant
