-- One row per participant, calendar day and day since entry: the daily counts and sums that metrics are made of.
WITH from_shown AS (
    SELECT participant, event_day, event_age, CAST(count(*) AS INTEGER) AS impressions
    FROM shown
    GROUP BY participant, event_day, event_age
),
from_actions AS (
    SELECT
        participant, event_day, event_age,
        CAST(count(*) AS INTEGER) AS other_events,
        /*<actions>*/ count(CASE WHEN event = 'click' THEN 1 END) AS clicks /*</>*/
    FROM actions
    GROUP BY participant, event_day, event_age
),
from_outcomes AS (
    SELECT
        participant, event_day, event_age,
        /*<outcomes>*/ count(CASE WHEN shown_at IS NOT NULL AND clicked THEN 1 END) AS clicked /*</>*/
    FROM outcomes
    GROUP BY participant, event_day, event_age
),
-- Your own metrics may read any column of the log. Without them, this step reads nothing.
from_events AS (
    SELECT
        participant, event_day, event_age /*<user_events>*/ /*</>*/
    FROM user_events
    WHERE /*<has_own_metrics>*/ false /*</>*/
    GROUP BY participant, event_day, event_age
)
SELECT *, coalesce(impressions, 0) + coalesce(other_events, 0) AS all_events
FROM from_shown
FULL JOIN from_actions USING (participant, event_day, event_age)
LEFT JOIN from_outcomes USING (participant, event_day, event_age)
LEFT JOIN from_events USING (participant, event_day, event_age)
