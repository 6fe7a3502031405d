-- One row per unit and level of a column: what its impressions with that level come to.
WITH amounts AS (
    SELECT participant, {{ level }} AS level, {{ shown }}
    FROM shown {{ items }}
    WHERE since_entry >= 0
    GROUP BY 1, 2
    UNION ALL
    SELECT participant, {{ level }}, {{ outcomes }}
    FROM {{ earning }} {{ items }}
    WHERE shown_at >= 0
    GROUP BY 1, 2
    UNION ALL
    SELECT participant, {{ own_level }}, {{ credited_impressions }}
    FROM credited_impressions {{ items }}
    WHERE since_entry >= 0
    GROUP BY 1, 2
)
SELECT arm, entry_phase, level, min(block) AS block, min(unit_users) AS unit_users, {{ sums }}
FROM amounts
JOIN unit_blocks USING (participant)
GROUP BY arm, entry_phase, level, unit_key
