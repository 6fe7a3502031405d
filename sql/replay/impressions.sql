-- One row per impression of an experiment since entry, with its request, its scores and what it earned.
-- `unit_group` deals the randomised units of each variant into equal groups at random. Ids are kept as checksums.
WITH earned AS (
    SELECT
        participant AS earner, item_key AS earning_item, shown_at, position AS earning_position,
        impression_id AS earning_id
        {%- for name, sql in rewards.items() %}, CAST({{ sql }} AS DOUBLE) AS reward_{{ name }}{% endfor +%}
    FROM outcomes
    WHERE shown_at >= 0
    GROUP BY 1, 2, 3, 4, 5
),
listed AS (
    SELECT
        participant, arm, since_entry, item_key, position, impression_id,
        hash(user_id) AS user_hash,
        hash(item_id) AS item_hash,
        hash(CAST({{ request }} AS VARCHAR)) AS request_hash,
        hash(participant, {{ list_keys | join(", ") }}) AS request,
        coalesce({{ is_random }}, false) AS is_random,
        {{ model }} AS served_by
        {%- for column in scores %}, nullif(CAST({{ column | identifier }} AS DOUBLE), 'nan') AS score_{{ loop.index0 }}{% endfor +%}
    FROM user_events
    WHERE event = 'impression' AND since_entry >= 0 AND arm IN ({{ arms | literals }})
)
SELECT
    listed.* EXCLUDE (since_entry, item_key, position, impression_id),
    CASE WHEN position >= 0 THEN least(position - {{ first_position }}, {{ deepest }}) END AS place,
    CAST((draw - 1) % {{ groups }} AS INTEGER) AS unit_group,
    CASE WHEN earner IS NOT NULL THEN hash(earner, earning_item, shown_at, earning_position, earning_id) END AS earning
    {%- for name in rewards %}, coalesce(reward_{{ name }}, 0) AS reward_{{ name }}{% endfor +%}
FROM listed
JOIN user_draws ON listed.participant = user_draws.participant
LEFT JOIN earned
    ON listed.participant = earner
    AND since_entry = shown_at
    AND item_key IS NOT DISTINCT FROM earning_item
    AND position IS NOT DISTINCT FROM earning_position
    AND impression_id IS NOT DISTINCT FROM earning_id
