-- Each event, placed in the time of the participants for whom it counts.

CREATE VIEW refunds AS
-- One row per refund. `ordered_us` and `ordered_in` are its order's time and experiment, if the log has that order.
WITH refund_events AS (
    SELECT * FROM facts WHERE event = 'refund'
),
orders AS (
    SELECT user_key AS buyer, order_id AS refunded_order, min(time_us) AS ordered_us, min(experiment) AS ordered_in
    FROM facts
    WHERE event = 'purchase' AND order_id IN (SELECT order_id FROM refund_events)
    GROUP BY user_key, order_id
)
SELECT refund_events.*, ordered_us, ordered_in
FROM refund_events
LEFT JOIN orders ON order_id = refunded_order AND user_key = buyer;

CREATE VIEW user_events AS
-- One row per event and participant that it counts for. A row that names no experiment counts for all of its user's.
-- `event_age` is whole days since entry, and -1 in the pre-period. `event_day` is the calendar day, counted from 1970.
-- A refund is dated by its order. A row between a user's first assignment and their entry belongs to neither period,
-- and nor does a later refund of an earlier order: the variant may have caused both.
WITH dated AS (
    SELECT *, time_us AS ordered_us, experiment AS ordered_in FROM facts WHERE event <> 'refund'
    UNION ALL
    SELECT * FROM refunds
),
timed AS (
    SELECT
        participant,
        entered_us,
        coalesce(ordered_us, time_us, entered_us) AS at_us,
        coalesce(ordered_us, time_us, entered_us) - entered_us AS since_entry,
        dated.*,
        arm,
        participants.experiment AS counts_for,
        assigned_us,
        end_us
    FROM dated
    JOIN participants ON dated.user_key = participants.user_key
    {% if several_experiments %}
    WHERE coalesce(coalesce(ordered_in, dated.experiment) = participants.experiment, true)
    {% endif %}
    -- This skips no row. It keeps the later filters out of the join, which they would make three times as slow.
    OFFSET 0
),
counted AS (
    SELECT
        *,
        CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // 86400000000 AS INTEGER) END AS event_age,
        {{ day("at_us") }} AS event_day,
        {{ "event_name IN (%s)" % (passive | literals) if passive else "false" }} AS is_passive
    FROM timed
    WHERE at_us < end_us AND (since_entry >= 0 OR time_us < assigned_us OR (time_us = assigned_us AND event = 'assignment'))
)
SELECT * FROM counted ANTI JOIN excluded_days ON counts_for = gap_experiment AND event_day = gap_day;

CREATE VIEW shown AS
-- One row per impression of a participant. Most of a log is impressions, so this keeps little but whole numbers.
SELECT
    participant, since_entry, event_day, event_age, item_key, position, impression_id, arm
    {%- for name in creators.columns if name != "maker_since_us" %}, {{ name }}{% endfor %}
    {%- for levels in breakdowns %}, {{ levels.code }} AS {{ levels.stored }}{% endfor +%}
FROM user_events
WHERE event = 'impression';

CREATE VIEW actions AS
-- One row per event of a participant that is no impression.
SELECT
    participant, since_entry, event_day, event_age, item_key, impression_id, event, watch_pct, revenue, order_id, slot, arm,
    is_passive, CASE WHEN event = 'activity' THEN event_name END AS activity_name
    {%- for name in playback.columns %}, {{ name }}{% endfor +%}
FROM user_events
WHERE event <> 'impression';

CREATE VIEW sales AS
-- One row per purchase or refund of a participant. These are few, so sums of money read them apart.
SELECT * FROM actions WHERE event IN ('purchase', 'refund');

CREATE VIEW showings AS
-- One row per participant and moment at which they were shown anything.
-- Impressions of one moment cannot repeat each other if each has its own position.
SELECT
    participant,
    since_entry,
    min(event_day) AS event_day,
    CAST(count(*) AS INTEGER) AS impressions,
    CAST(count(CASE WHEN position >= 0 THEN 1 END) AS INTEGER) AS ranked_impressions,
    bit_or(CAST(1 AS BIGINT) << CAST(coalesce(position & 31, 32) AS INTEGER)) AS position_bits
FROM shown
GROUP BY participant, since_entry;
