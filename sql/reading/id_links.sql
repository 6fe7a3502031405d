-- One row per id that stands for another: the id to which it leads next.
-- `id_rank` is 2 on a row of a signed-in user, 0 on an anonymous one, and 1 where the row does not say.
WITH ranks AS (
    SELECT user_id, max(CASE WHEN id_alias <> user_id THEN 2 ELSE id_rank END) AS id_rank
    FROM tidy_events
    WHERE id_rank IS NOT NULL
    GROUP BY user_id
),
on_devices AS (
    SELECT id_device, user_id, id_rank, max(id_rank) OVER (PARTITION BY id_device) AS top_rank
    FROM (SELECT DISTINCT id_device, user_id FROM tidy_events WHERE id_device IS NOT NULL) AS seen
    JOIN ranks USING (user_id)
),
-- A device that several users share has no owner.
owners AS (
    SELECT id_device, min(user_id) AS owner_id FROM on_devices WHERE id_rank = top_rank GROUP BY id_device HAVING count(*) = 1
),
-- An alias is surer than the export's person, and both are surer than a shared device.
-- An id that leads to two others by one means leads to neither.
candidates AS (
    SELECT id_alias AS linked_id, min(user_id) AS linked_user, 1 AS doubt
    FROM tidy_events
    WHERE id_alias <> user_id
    GROUP BY id_alias
    HAVING min(user_id) = max(user_id)
    UNION ALL
    SELECT user_id, min(owner_id), 3
    FROM on_devices
    JOIN owners USING (id_device)
    WHERE id_rank < top_rank
    GROUP BY user_id
    HAVING min(owner_id) = max(owner_id)
    UNION ALL
    SELECT user_id, id_person, 2
    FROM (SELECT user_id, id_person, max(time_us) AS last_us FROM tidy_events WHERE id_person <> user_id GROUP BY 1, 2) AS persons
    QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY last_us DESC NULLS FIRST, id_person) = 1
),
surest AS (
    SELECT * FROM candidates QUALIFY row_number() OVER (PARTITION BY linked_id ORDER BY doubt) = 1
)
-- Of two ids that lead to each other, one stays.
SELECT there.linked_id, there.linked_user
FROM surest AS there
LEFT JOIN surest AS back ON there.linked_user = back.linked_id AND back.linked_user = there.linked_id
WHERE back.linked_id IS NULL OR there.doubt < back.doubt OR (there.doubt = back.doubt AND there.linked_id < back.linked_id)
