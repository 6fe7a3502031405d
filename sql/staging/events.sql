-- One row per usable event, with the log's own columns and the keys. `events` is this without the keys.
-- A slate's revenue is shared equally among its items. A refund with no amount returns what was paid.
{% for part in parts %}
{% if not loop.first %}
UNION ALL
-- The events that other rows hold as a column, such as a 0/1 `click`.
{% endif %}
SELECT
    make_timestamp(time_us) AS "timestamp",
    time_us,
    user_id,
    {{ part.event }} AS event,
    event_name,
    experiment,
    variant,
    item_id,
    position,
    impression_id,
    {{ part.watch_pct }} AS watch_pct,
    {{ "coalesce(%s / slots, refunded)" % part.amount if refunds_lack_amounts else "%s / slots" % part.amount }} AS revenue,
    order_id,
    slot,
    unit AS unit_id,
    {% for name, value in part.others.items() %}
    {{ value }} AS {{ name | identifier }},
    {% endfor %}
    user_key,
    item_key
FROM numbered_rows
{% if refunds_lack_amounts %}
LEFT JOIN refund_amounts
    ON CASE WHEN event = 'refund' AND revenue IS NULL THEN order_id END = refunded_order
    AND user_id = buyer
    AND coalesce(item_id, '') = refunded_item
{% endif %}
{% if reads_items %}
LEFT JOIN item_columns ON item_id = listed_item
{% endif %}
WHERE {{ usable }} AND {{ part.condition }}
{% endfor %}
