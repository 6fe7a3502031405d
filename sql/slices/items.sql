-- One row per item of the log: its columns in any catalogue, and how many events since entry name it.
SELECT *
FROM (SELECT item_key, item_id AS listed_id FROM item_keys) AS keyed
{% if has_catalogue %}
LEFT JOIN item_columns ON listed_id = listed_item
{% endif %}
JOIN (
    SELECT item_key, count(*) AS item_events
    FROM (SELECT item_key, since_entry FROM shown UNION ALL SELECT item_key, since_entry FROM actions) AS naming
    WHERE since_entry >= 0
    GROUP BY item_key
) AS counted USING (item_key)
